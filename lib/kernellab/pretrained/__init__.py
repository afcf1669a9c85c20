"""Pretrained models, from the Hugging Face hub or a folder. They need the extra `pretrained`, and never PyTorch."""

from kernellab.pretrained.hub import Unavailable, file, weights

__all__ = ["Unavailable", "file", "weights"]
