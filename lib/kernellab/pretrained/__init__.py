"""Pretrained models, from the Hugging Face hub or a folder. They need the extra `pretrained`, and never PyTorch."""

from kernellab.pretrained import resnet
from kernellab.pretrained.gpt2 import GPT2
from kernellab.pretrained.hub import Unavailable, file, weights

__all__ = ["GPT2", "Unavailable", "file", "resnet", "weights"]
