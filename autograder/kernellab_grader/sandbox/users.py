"""The level `user`: root runs student code as users who own nothing, and file permissions keep them out."""

import os
import stat

from kernellab_grader.sandbox.view import view

# No account has these ids. There are two, because a notebook may import golden and a function under test may not.
NOTEBOOK_USER, RUNNER_USER = 64_901, 64_902


def close_private_files(private_folders: tuple[str, ...]) -> None:
    """Take away the permissions that would let those users in. It changes the installation: use it in a container."""
    closed_to_both = view(private_folders).private
    for path in view(private_folders, answers=False).private:
        os.chown(path, 0, 0 if path in closed_to_both else NOTEBOOK_USER)
        path.chmod(path.stat().st_mode & ~(stat.S_IRWXO | stat.S_IWGRP))
