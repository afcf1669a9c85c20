"""What PyTorch's two exporters write, against PyTorch itself."""

import warnings
from functools import cache

import pytest
import torch
from torch import nn
from torch.nn import functional as F

import kernellab as kl
from tests.importers.kit import assert_close

pytestmark = pytest.mark.slow


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1, padding_mode="reflect"), nn.PReLU(8), nn.BatchNorm2d(8))
        self.block = nn.Sequential(
            nn.Conv2d(8, 8, (2, 3), padding="same", groups=4, dilation=(1, 2)), nn.ReLU6(), nn.GroupNorm(2, 8)
        )
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 8, 1), nn.Hardsigmoid())
        self.up = nn.Sequential(nn.ConvTranspose2d(8, 8, 3, 2, 1, 1), nn.SiLU(), nn.PixelShuffle(2), nn.Hardswish())
        self.head = nn.Sequential(nn.Dropout(), nn.Linear(8 * 4 * 5, 6), nn.LayerNorm(6), nn.GELU(), nn.LogSoftmax(1))

    def forward(self, x):
        x = self.stem(x / 2 - 0.25)
        x = x + self.block(x) * self.gate(x)
        x = torch.cat(x.chunk(2, dim=1)[::-1], dim=1)
        x = x.view(x.size(0), 2, 4, *x.shape[2:]).transpose(1, 2).reshape(x.shape)
        small = F.avg_pool2d(F.max_pool2d(x, 2, ceil_mode=True), 3, 1, 1)
        zoomed = (
            F.interpolate(small, size=x.shape[2:], mode="bilinear") + F.interpolate(small, scale_factor=2)[..., 1:, 1:]
        )
        cropped = F.pad(zoomed, (1, -2, 0, 1)).expand(-1, 8, -1, -1)[:, :, ::2].permute(0, 2, 3, 1)
        return self.head(small.view(small.size(0), -1)), self.up(small), F.normalize(cropped, dim=-1)


@cache
def exported(folder, opset, dynamo, any_batch):
    """The file, an input and PyTorch's outputs for it. Exporting is slow, so the builders share it."""
    if dynamo:
        pytest.importorskip("onnxscript")
    torch.manual_seed(0)
    net, x, path = Net(), torch.randn(3, 3, 7, 9), folder / f"exported-{opset}.onnx"
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        net(x)  # gives the batch normalization its statistics
        axes = {"x": {0: "batch"}} if any_batch else None
        sample = x[:2] if any_batch else x
        torch.onnx.export(
            net.eval(), (sample,), path, input_names=["x"], dynamic_axes=axes, opset_version=opset, dynamo=dynamo
        )
        return path, x.numpy(), [y.numpy() for y in net(x)]


@pytest.mark.parametrize(
    ("opset", "dynamo", "any_batch"),
    [(11, False, False), (13, False, True), (17, False, True), (18, True, True), (21, True, False)],
)
def test_an_export_gives_what_pytorch_gives(tmp_path_factory, builder, opset, dynamo, any_batch):
    path, x, expected = exported(tmp_path_factory.getbasetemp(), opset, dynamo, any_batch)
    assert_close(kl.load_model(path).compile(builder)(x=x), expected)
