"""A course's own exercises. The first two, and the network, are those of docs/exercises.md."""

import re
from pathlib import Path

import numpy as np
import pytest

import kernellab as kl
from kernellab.exercises.common.exercise import ranks
from kernellab.graph import in_order

PAGE = (Path(__file__).parents[2] / "docs/exercises.md").read_text(encoding="utf-8")
MATMUL, BATCH_NORM, NETWORK = re.findall(r"^```python\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)[2:]
IMPORTS = "import numpy as np\nfrom kernellab import golden\nfrom kernellab.exercises import Case, Exercise\n"
FILES = {
    "matmul": MATMUL,
    "batch_norm": BATCH_NORM,
    "batch_norm_backward": """
def batch_norm_backward(grad, x, mean, var, gamma, eps):
    unit = 1 / np.sqrt(var + eps)[:, None, None]
    dgamma = (grad * (x - mean[:, None, None]) * unit).sum(axis=(0, 2, 3))
    return grad * gamma[:, None, None] * unit, dgamma, grad.sum(axis=(0, 2, 3))
def cases(draw):
    yield Case("all", *draw.signed(2, 2, 3, 4, 5), draw.signed(3), draw.uniform(1, 2, 3), draw.signed(3), 0.1)
exercise = Exercise(batch_norm_backward, cases, outputs={"dx": (), "dgamma": (), "dbeta": ()})
""",
    "depthwise": """
def depthwise(x, weight, bias, stride, padding):
    return golden.conv2d(x, weight[:, None], bias, stride, padding, groups=len(weight))
exercise = Exercise(
    depthwise,
    lambda draw: [Case("all", draw.signed(2, 3, 6, 7), draw.signed(3, 3, 2), draw.signed(3), 2, 1)],
    computes="depthwise_conv2d",
    adapter=lambda kernel, x, weight, *rest: kernel(x, weight[:, 0], *rest),
    workload=lambda draw: (draw.signed(1, 8, 38, 38), draw.signed(8, 7, 7), draw.signed(8), 1, 0),
    operations=lambda x, weight, *rest: 2 * weight.size * 32 * 32,
)
""",
    "softmax": """
def softmax(x):
    powers = np.exp(x - x.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)
exercise = Exercise(softmax, lambda draw: [Case("all", draw.signed(3, 5))])
""",
    "layer_norm": """
def layer_norm(x, scale, shift, epsilon):
    return (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + epsilon) * scale + shift
exercise = Exercise(layer_norm, lambda draw: [Case("all", draw.signed(3, 5), *draw.signed(2, 5), 0.1)])
""",
    "centre": """
def centre(x):
    return x - x.mean(axis=0)
exercise = Exercise(centre, lambda draw: [Case("all", draw.signed(3, 5))])
""",
    "int_sums": """
def int_sums(x):
    return x.sum(axis=1, dtype=np.int32), x.max(axis=1)
exercise = Exercise(int_sums, lambda draw: [Case("all", draw.whole(100, 127, 3, 9))], dtypes=[np.int8])
@exercise.bug("wraps", "Your sum wraps around.")
def wraps(right, x):
    return right(x)[0].astype(np.int8).astype(np.int32), right(x)[1]
""",
}


@pytest.fixture
def course(tmp_path, monkeypatch):
    for folder in ("exercises", "solutions"):
        (tmp_path / folder).mkdir()
    (tmp_path / "nbgrader_config.py").touch()
    for name, text in FILES.items():
        (tmp_path / f"exercises/{name}.py").write_text(IMPORTS + text, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def network():
    """The page's, with random parameters."""
    exec(NETWORK, names := {})
    shapes = {key: shape for expr in in_order([names["network"]]) for key, shape in expr.layer.parameters().items()}
    rng = np.random.default_rng(0)
    params = {key: rng.normal(size=shape) for key, shape in shapes.items()}
    return names["network"].resolve(params | {"bn1.var": rng.uniform(1, 2, 4)})


class Recording(kl.Builder):
    """Each exercise's golden in its kernel's place, held to what the cases promise a kernel."""

    def __init__(self, *names):
        super().__init__(**{name: kl.exercises.get(name).golden for name in names})
        self.called = set()

    def function(self, name):
        def kernel(*args):
            self.called.add(name)
            assert ranks(args) in kl.exercises.get(name).ranks
            assert all(arg.flags.c_contiguous and np.isfinite(arg).all() for arg in args if isinstance(arg, np.ndarray))
            return self.kernels[name](*args)

        return kernel
