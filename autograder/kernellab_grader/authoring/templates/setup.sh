#!/usr/bin/env bash
# Gradescope runs this once, as it builds the image.
set -euo pipefail
umask 022  # student code runs as another user, who needs Python and the libraries
source_folder="$(cd "$(dirname "$0")" && pwd)"
venv="$source_folder/../venv"

if ! { python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' && python3 -m venv "$venv"; }; then
    # The image's Python is too old, or can't make an environment. uv fetches one that can.
    python3 -m pip install --target "$source_folder/../uv" uv
    export UV_PYTHON_INSTALL_DIR="$source_folder/../python"  # not in root's home, which is closed to that user
    "$source_folder/../uv/bin/uv" venv --clear --seed --python 3.12 "$venv"
fi
"$venv/bin/python" -m pip install -r "$source_folder/requirements.txt"
