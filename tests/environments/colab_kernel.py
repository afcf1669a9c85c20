"""ipykernel, with what a lesson meets of Colab: its names for cells, its upload button and its widget manager.

The upload button is answered with the file that $UPLOAD names.
"""

import os
import shutil
import sys
import zlib
from types import ModuleType, SimpleNamespace

from ipykernel import compiler, kernelapp

google, colab, files, output = (ModuleType(f"google{end}") for end in ("", ".colab", ".colab.files", ".colab.output"))
sys.modules |= {module.__name__: module for module in (google, colab, files, output)}
files.upload = lambda: shutil.copy(os.environ["UPLOAD"], ".")
output._widgets = SimpleNamespace(_installed_url=None)
output.enable_custom_widget_manager = lambda: setattr(output._widgets, "_installed_url", "manager.js")
compiler.get_file_name = lambda code: f"/tmp/ipython-input-{zlib.crc32(code.encode())}.py"

kernelapp.launch_new_instance()
