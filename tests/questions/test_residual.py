import numpy as np
import pytest

from kernellab import nn, questions


def norm(name, channels):
    ones, zeros = np.ones(channels), np.zeros(channels)
    return nn.Custom("batch_norm2d", name, scale=ones, shift=zeros, mean=zeros, variance=ones, epsilon=1e-5)


def wired(
    join=lambda a, b: nn.ReLU()(a + b), between=nn.ReLU, reshapes=lambda a, b, s: a != b or s > 1, second="conv2"
):
    def block(x, name, channels, filters, stride):
        y = norm(f"{name}.bn1", filters)(nn.Conv2d(f"{name}.conv1", channels, filters, (3, 3), stride, 1)(x))
        y = nn.Conv2d(f"{name}.{second}", filters, filters, 3, 1, 1)(between()(y))
        if reshapes(channels, filters, stride):
            x = norm(f"{name}.shortcut_bn", filters)(nn.Conv2d(f"{name}.shortcut", channels, filters, 1, stride)(x))
        return join(norm(f"{name}.bn2", filters)(y), x)

    return block


def verdict(block):
    return questions.Residual(questions.blocks(block)).ask()


@pytest.mark.parametrize(
    "join",
    [
        lambda a, b: nn.ReLU()(b + a),
        lambda a, b: nn.Custom("add_relu", "any")(a, b),
        lambda a, b: nn.ReLU()(nn.Custom("add_relu", "any")(b, a)),
    ],
)
def test_each_way_to_write_the_block_earns_everything(join):
    assert verdict(wired(join)).score == 1


@pytest.mark.parametrize(
    ("mistake", "score", "says"),
    [
        ({"join": lambda a, b: nn.ReLU()(a) + b}, 0, "computes: relu(bn2(conv2(relu(bn1(conv1(x)))))) + x"),
        ({"join": lambda a, b: a + b}, 0, "isn't wired as in the picture"),
        ({"join": lambda a, b: nn.ReLU()(a + a)}, 0, "isn't wired as in the picture"),
        ({"join": lambda a, b: nn.ReLU()(b)}, 0, "doesn't depend on a layer named 'block.conv1'"),
        ({"join": lambda a, b: None}, 0, "it returned None"),
        ({"between": lambda: lambda y: y}, 0, "conv2(bn1("),
        ({"second": "conv_2"}, 0, "'block.conv_2' doesn't belong"),
        ({"reshapes": lambda a, b, s: False}, 3 / 6, "in_channels 4, out_channels 8, stride 2\nline "),
        ({"reshapes": lambda a, b, s: True}, 3 / 6, "'block.shortcut' doesn't belong"),
        ({"reshapes": lambda a, b, s: s > 1}, 5 / 6, "out_channels 6, stride 1"),
        ({"reshapes": lambda a, b, s: a != b}, 5 / 6, "out_channels 4, stride 2"),
    ],
)
def test_a_mistake_costs_its_cases_and_is_shown(mistake, score, says):
    found = verdict(wired(**mistake))
    assert found.score == pytest.approx(score) and not found.passed and says in found.to_text()


def test_paths_of_two_shapes_are_named_as_the_cause():
    text = verdict(wired(nn.Custom("add_relu", "block"), reshapes=lambda a, b, s: s > 1)).to_text()
    assert "(1, 6, 8, 10), (1, 4, 8, 10)\nHint: The two paths" in text and "number of inputs" not in text


def test_a_stride_that_is_ignored_on_both_paths_is_caught():
    found = verdict(lambda x, name, channels, filters, stride: wired()(x, name, channels, filters, 1))
    assert found.score == pytest.approx(4 / 6) and "conv1 is wrong" in found.summary


@pytest.mark.parametrize("blocks", [None, [], [None] * 4, [[]] * 4, [[{"kind": "ReLU"}]] * 4, ["right"] * 4])
def test_what_is_no_block_earns_nothing(blocks):
    assert questions.Residual(blocks).ask().score == 0
