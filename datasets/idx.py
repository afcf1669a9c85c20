"""Reads MNIST's four original IDX files."""

import hashlib
from pathlib import Path

import numpy as np

FILES = {
    "train": [("train-images-idx3-ubyte", "ba891046e6505d7a"), ("train-labels-idx1-ubyte", "65a50cbbf4e906d7")],
    "test": [("t10k-images-idx3-ubyte", "0fa7898d509279e4"), ("t10k-labels-idx1-ubyte", "ff7bcfd416de3373")],
}


def read_idx(path: Path, sha256_start: str) -> np.ndarray:
    if not path.is_file():
        raise SystemExit(f"{path}: no such file")
    raw = path.read_bytes()
    if not hashlib.sha256(raw).hexdigest().startswith(sha256_start):
        raise SystemExit(f"{path}: not the original file: its SHA-256 should begin {sha256_start}")
    rank = raw[3]
    shape = np.frombuffer(raw, ">u4", rank, offset=4)
    return np.frombuffer(raw, np.uint8, offset=4 + 4 * rank).reshape(shape).copy()


def read_split(folder: Path, split: str) -> tuple[np.ndarray, np.ndarray]:
    """Images (count, 28, 28, 1) and labels (count,), both uint8."""
    images, labels = (read_idx(folder / name, digest) for name, digest in FILES[split])
    return images[..., None], labels
