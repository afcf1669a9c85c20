"""Writes mnist_test.npz and mnist_train.npz. Usage: python datasets/make_mnist.py IDX_FOLDER"""

import sys
from pathlib import Path

import numpy as np
from idx import read_split

COUNT = 10_000

if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    for split in ("test", "train"):
        images, labels = read_split(Path(sys.argv[1]), split)
        np.savez_compressed(
            Path(__file__).with_name(f"mnist_{split}.npz"), images=images[:COUNT], labels=labels[:COUNT]
        )
