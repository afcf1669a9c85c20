"""Times kernels beside NumPy, the engine, PyTorch and ONNX Runtime, once their outputs agree."""
