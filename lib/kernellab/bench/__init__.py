"""Times kernels beside NumPy, the engine, PyTorch, ONNX Runtime and OpenVINO, once their outputs agree."""
