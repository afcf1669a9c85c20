"""The child process: `python -m kernellab.runner.child`."""
