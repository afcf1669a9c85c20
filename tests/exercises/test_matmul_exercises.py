import numpy as np
import pytest

from kernellab import exercises

torch = pytest.importorskip("torch")


def panels_by_torch(b, width):
    return torch.nn.functional.pad(b, (0, -b.shape[1] % width)).unfold(1, width, width).permute(1, 0, 2)


@pytest.mark.parametrize(("name", "peer"), [("matrix_product", torch.matmul), ("pack_panels", panels_by_torch)])
def test_golden_agrees_with_pytorch(name, peer):
    exercise = exercises.get(name)
    for case in exercise.cases(seed=1):
        got = peer(*(torch.from_numpy(arg) if isinstance(arg, np.ndarray) else arg for arg in case.args)).numpy()
        (expected,) = exercise.expected(case.args)
        (allowed,) = exercise.tolerance(case.args, [expected])
        assert got.shape == expected.shape and (abs(got - expected) <= allowed).all()
