"""Random networks: each layer reads any earlier one, so layouts, views, borders and branches meet in every way."""

import numpy as np

from kernellab.errors import ShapeError
from kernellab.golden import operators as op
from kernellab.graph import Graph, placeholder

CHANNELS = [1, 2, 3, 4, 8, 10, 16, 20, 33]


def ints(rng, low, high, count):
    return tuple(rng.integers(low, high + 1, count).tolist())


def conv(rng, x, groups=1, filters=None, **attrs):
    size = attrs.pop("size", None) or ints(rng, 1, 3, 2)
    filters = filters or groups * rng.choice(CHANNELS[:6] if groups > 1 else CHANNELS)
    weight = rng.normal(size=(filters, x.shape[1] // groups, *size))
    return op.conv2d(x, weight / np.sqrt(weight[0].size), rng.normal(size=filters), groups=groups, **attrs)


def window(rng):
    return {"stride": ints(rng, 1, 2, 2), "padding": ints(rng, 0, 1, 4), "dilation": int(rng.choice([1, 1, 2]))}


def per_channel(rng, x):
    return rng.uniform(0.5, 1.5, (x.shape[1], *[1] * (len(x.shape) - 2))) * rng.choice([-1, 1])


def dense(rng, x):
    flat = op.reshaped(x, (x.shape[0], -1))
    weight = rng.normal(size=(rng.choice(CHANNELS), flat.shape[1])) / np.sqrt(flat.shape[1])
    return op.linear(flat, weight, rng.normal(size=len(weight)))


def axis(rng, x):
    return int(rng.integers(1, len(x.shape)))


def picks(rng, x, taps=()):
    along = axis(rng, x)
    return {"axis": along, "indices": rng.integers(0, x.shape[along], (rng.integers(1, 12), *taps))}


def blend(rng, x):
    attrs = picks(rng, x, (2,))
    return op.interpolate(x, weights=rng.random(attrs["indices"].shape), **attrs)


LAYERS = [
    lambda rng, x, y: conv(rng, x, **window(rng)),
    lambda rng, x, y: conv(rng, x, size=(3, 3), padding=int(rng.integers(2))),
    lambda rng, x, y: op.max_pool2d(op.relu(conv(rng, x, size=(3, 3), padding=int(rng.integers(2)))), size=2, stride=2),
    lambda rng, x, y: conv(rng, x, filters=x.shape[1], size=(3, 3), padding=1),
    lambda rng, x, y: conv(rng, x, groups=x.shape[1], filters=x.shape[1] * int(rng.integers(1, 3)), **window(rng)),
    lambda rng, x, y: conv(rng, x, groups=2 - x.shape[1] % 2, **window(rng)),
    lambda rng, x, y: op.relu(x),
    lambda rng, x, y: op.unary(x, kind="clip", a=-0.5, b=1.0),
    lambda rng, x, y: op.unary(x, kind="leaky_relu", a=0.1),
    lambda rng, x, y: op.batch_norm(
        x, *(np.abs(np.array(per_channel(rng, x), ndmin=4)) for _ in range(4)), epsilon=0.5
    ),
    lambda rng, x, y: op.binary(op.binary(x, per_channel(rng, x), kind="multiply"), per_channel(rng, x), kind="add"),
    lambda rng, x, y: op.binary(x, per_channel(rng, x), kind=rng.choice(["subtract", "divide"]).item()),
    lambda rng, x, y: op.binary(per_channel(rng, x), x, kind="subtract"),
    lambda rng, x, y: op.binary(x, y, kind="add"),
    lambda rng, x, y: op.max_pool2d(x, size=2, stride=2),
    lambda rng, x, y: op.max_pool2d(x, size=3, stride=ints(rng, 1, 2, 2), padding=ints(rng, 0, 1, 4)),
    lambda rng, x, y: op.avg_pool2d(x, size=ints(rng, 2, 3, 2), stride=ints(rng, 1, 2, 2), padding=ints(rng, 0, 1, 4)),
    lambda rng, x, y: op.concat(x, y, axis=axis(rng, x)),
    lambda rng, x, y: op.concat(conv(rng, x, size=(3, 3), padding=1), conv(rng, x, size=(1, 1)), axis=1),
    lambda rng, x, y: op.resize_nearest(x, scale_h=1.5, scale_w=0.75),
    lambda rng, x, y: op.transpose(x, order=(0, *(1 + rng.permutation(len(x.shape) - 1)).tolist())),
    lambda rng, x, y: op.reshaped(x, (x.shape[0], *rng.permutation(x.shape[1:]).tolist())),
    lambda rng, x, y: op.pad(x, widths=[(0, 0), *(ints(rng, 0, 2, 2) for _ in x.shape[1:])], value=0.5),
    lambda rng, x, y: op.take(x, **picks(rng, x)),
    lambda rng, x, y: blend(rng, x),
    lambda rng, x, y: op.reduce(x, kind=rng.choice(["mean", "max"]).item(), axes=(axis(rng, x),)),
    lambda rng, x, y: op.softmax(x, axis=axis(rng, x)),
    lambda rng, x, y: op.matmul(x, op.transpose(x, order=(0, 1, 3, 2))),
    lambda rng, x, y: dense(rng, x),
]


def plus(x, y):
    return op.binary(x, y, kind="add")


def inverted_block(rng, x):
    wide = op.unary(conv(rng, x, filters=int(rng.choice([16, 35])), size=(1, 1)), kind="clip", a=0.0, b=2.0)
    spread = op.relu(conv(rng, wide, groups=wide.shape[1], filters=wide.shape[1], size=(3, 3), padding=1))
    return plus(x, conv(rng, spread, filters=x.shape[1], size=(1, 1)))


def bottlenecks(rng, x):
    x = op.relu(conv(rng, x, filters=32, size=(1, 1)))
    for _ in range(2):
        x = op.relu(plus(conv(rng, op.relu(conv(rng, x, size=(1, 1))), filters=32, size=(1, 1)), x))
    return x


def attention(rng, x):
    scores = op.binary(op.matmul(x, op.transpose(x, order=(0, 1, 3, 2))), np.sqrt(x.shape[-1]), kind="divide")
    return op.matmul(op.softmax(plus(scores, rng.normal(size=scores.shape[-1])), axis=3), x)


def times_matrix(rng, x, columns):
    return plus(op.matmul(x, rng.normal(size=(x.shape[-1], columns)) / np.sqrt(x.shape[-1])), rng.normal(size=columns))


def gelu(x):
    gate = plus(op.unary(op.binary(x, 2**0.5, kind="divide"), kind="erf"), 1.0)
    return op.binary(op.binary(x, gate, kind="multiply"), 0.5, kind="multiply")


# The shapes that real networks are made of, which the engine fuses or takes in slices.
BLOCKS = [
    lambda rng, x, y: op.relu(plus(conv(rng, x, filters=x.shape[1], size=(3, 3), padding=1), x)),
    lambda rng, x, y: plus(op.relu(x), conv(rng, x, filters=x.shape[1], groups=x.shape[1], size=(3, 3), padding=1)),
    lambda rng, x, y: inverted_block(rng, x),
    lambda rng, x, y: op.max_pool2d(op.relu(conv(rng, x, filters=20, **window(rng))), size=3, stride=2, padding=1),
    lambda rng, x, y: op.avg_pool2d(
        conv(rng, x, filters=16, size=(1, 1)), size=3, stride=1, padding=ints(rng, 0, 1, 4)
    ),
    lambda rng, x, y: conv(rng, op.relu(conv(rng, x, filters=33, **window(rng))), filters=17, **window(rng)),
    lambda rng, x, y: bottlenecks(rng, x),
    lambda rng, x, y: attention(rng, x),
    lambda rng, x, y: plus(x, times_matrix(rng, gelu(times_matrix(rng, x, 400)), x.shape[-1])),
    lambda rng, x, y: times_matrix(rng, dense(rng, x), 37),
]


def random_network(seed, layers=LAYERS, batches=(1, 2, 5, 16, 19, 32)):
    rng = np.random.default_rng(seed)
    shape = (int(rng.choice(batches)), int(rng.choice(CHANNELS)), *ints(rng, 1, 18, 2))
    source = placeholder("x", shape)
    nodes = [op.transpose(source, order=(0, 3, 1, 2)) if rng.random() < 0.3 else source]
    for _ in range(rng.integers(1, 10)):
        x = nodes[-1] if rng.random() < 0.8 else nodes[rng.integers(len(nodes))]
        try:
            node = layers[rng.integers(len(layers))](rng, x, nodes[rng.integers(len(nodes))])
        except ShapeError:
            continue
        if 0 < np.prod(node.shape[1:]) < 30_000:
            nodes.append(node)
    outputs = (nodes[-1], *(nodes[i] for i in rng.integers(len(nodes), size=rng.choice([0, 0, 1, 2]))))
    return Graph((source,), outputs), rng.normal(size=shape)
