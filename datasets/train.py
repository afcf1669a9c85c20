"""Trains the course CNN and the MLP on all 60,000 images. Usage: python datasets/train.py IDX_FOLDER"""

import sys
from collections import OrderedDict
from pathlib import Path

import numpy as np
import torch
from idx import read_split
from torch import nn

SEED = 0
BATCH = 128
EPOCHS = 8


def cnn() -> nn.Sequential:
    return nn.Sequential(OrderedDict(
        c1=nn.Conv2d(1, 8, 3), r1=nn.ReLU(), c2=nn.Conv2d(8, 8, 3), r2=nn.ReLU(), p1=nn.MaxPool2d(2),
        c3=nn.Conv2d(8, 16, 3), r3=nn.ReLU(), c4=nn.Conv2d(16, 16, 3), r4=nn.ReLU(), p2=nn.MaxPool2d(2),
        flatten=nn.Flatten(), f=nn.Linear(256, 10),
    ))  # fmt: skip


def mlp() -> nn.Sequential:
    return nn.Sequential(OrderedDict(flatten=nn.Flatten(), f1=nn.Linear(784, 64), r1=nn.ReLU(), f2=nn.Linear(64, 10)))


def tensors(folder: Path, split: str) -> tuple[torch.Tensor, torch.Tensor]:
    images, labels = read_split(folder, split)
    return torch.from_numpy(images).permute(0, 3, 1, 2).float(), torch.from_numpy(labels).long()


def train(model: nn.Sequential, pixels: torch.Tensor, labels: torch.Tensor) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=EPOCHS * -(-len(pixels) // BATCH))
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(pixels)).split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(pixels[batch] / 255), labels[batch]).backward()
            optimizer.step()
            schedule.step()
    # With the scaling folded into the first layer, the network takes raw pixels.
    next(model.parameters()).data /= 255


def main(folder: Path) -> None:
    torch.set_num_threads(1)  # the order of sums, and so the result, depends on the thread count
    training, (pixels, labels) = tensors(folder, "train"), tensors(folder, "test")
    for make, file in ((mlp, "mlp_params.npz"), (cnn, "mnist_params.npz")):
        torch.manual_seed(SEED)
        model = make()
        train(model, *training)
        with torch.no_grad():
            print(f"{file}: {(model(pixels).argmax(1) == labels).double().mean():.2%} of the test set")
        np.savez(Path(__file__).with_name(file), **{key: value.numpy() for key, value in model.state_dict().items()})


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]))
