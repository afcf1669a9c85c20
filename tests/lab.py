"""A real JupyterLab on loopback, with settings of its own."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil


@contextmanager
def open_in_lab(notebook):
    """Serve the notebook's folder, and yield the address at which the notebook is open."""
    folder = notebook.parent
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = [
        *("--no-browser", "--allow-root", "--expose-app-in-browser", "--ip=127.0.0.1", f"--port={port}"),
        *("--ServerApp.port_retries=0", "--IdentityProvider.token=test", "--LabApp.extension_manager=readonly"),
        "--LabApp.news_url=",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    settings = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    env = os.environ | {name: str(folder / name) for name in settings}
    with (folder / "lab.log").open("wb") as log:
        command = [sys.executable, "-m", "jupyterlab", *options]
        server = psutil.Popen(command, cwd=folder, env=env, stdout=log, stderr=subprocess.STDOUT)
    try:
        while "is running at" not in (said := (folder / "lab.log").read_text(encoding="utf-8")):
            assert server.poll() is None, said
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/lab/tree/{notebook.name}?token=test"
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()
        server.wait()
