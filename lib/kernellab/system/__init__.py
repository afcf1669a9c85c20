"""The machine and Python around kernellab: threads, processes, and a notebook's cells as plain code."""
