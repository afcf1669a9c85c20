"""The points for building a network."""

import pytest

import kernellab as kl
from kernellab import nn
from kernellab.runner import wire
from tests.lessons.kernels import answers

CNN = kl.datasets.course_cnn()


def verdict(network):
    """On the network as the judge gets it."""
    if isinstance(network, nn.Expr):
        network = nn.Expr.from_plain(wire.decode(wire.encode(network.to_plain())))
    return kl.questions.Assembly(network, like=CNN).ask(1)


@pytest.mark.parametrize(
    ("edit", "share"),
    [
        (("filters, 3)", "filters, (3, 3), padding=(0, 0))"), 1),
        (('"c1"', '"first"'), 13 / 14),
        (("nn.ReLU()(nn.Conv2d(second", "(nn.Conv2d(second"), 12 / 14),
        (("nn.Flatten()(x)", "nn.ReLU()(nn.Flatten()(x))"), 14 / 15),
        (("16 * 4 * 4", "784"), 0),
        (("x = nn.Input2d", "return kl.datasets.course_cnn()\n    x = nn.Input2d"), 0),
    ],
)
def test_each_right_layer_earns_a_share(edit, share):
    found = verdict(answers("04_mnist", build_cnn=edit)["my_cnn"])
    assert (found.score, found.passed) == (pytest.approx(share), share == 1)


@pytest.mark.parametrize("value", [None, "", [1], "every layer is right.", print])
def test_what_is_no_network_earns_nothing(value):
    assert (verdict(value).score, verdict(value).passed) == (0, False)
