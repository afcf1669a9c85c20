import inspect
from pathlib import Path

import numba
import numpy as np
import pytest

from kernellab.runner import Session
from tests.runner.bank import refused, right, unsafe
from tests.runner.bank.entries import arguments

# On the oldest Numba, which `make test-colab` has, CI runs a share.
pytestmark = pytest.mark.takes_turns(6 if numba.version_info.short == (0, 61) else 2)
MARKED = {
    (number, text.strip())
    for path in Path(right.__file__).parent.glob("*.py")
    for number, text in enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
    if text.endswith("# here")
}


def assert_right(outcome, x, weight, bias):
    assert outcome.fault is None, str(outcome.fault)
    assert outcome.printed == ""
    np.testing.assert_allclose(outcome.value, x @ weight.T + bias, atol=1e-5)


@pytest.mark.parametrize("entry", right.bank)
def test_a_right_kernel_passes_the_checks(entry):
    with Session(entry.function, loops=entry.loops) as session:
        assert_right(session.call(arguments()), *arguments())


@pytest.mark.slow
@pytest.mark.takes_turns(4)
@pytest.mark.parametrize("entry", right.bank)
def test_a_right_kernel_runs_as_it_was_written(entry):
    with Session(entry.function, loops=entry.loops) as session:
        assert_right(session.call(arguments(), checked=False), *arguments())


@pytest.mark.parametrize("entry", unsafe.bank + refused.bank)
def test_a_fault_is_named_with_its_line_and_index(entry):
    with Session(entry.function, loops=entry.loops) as session:
        fault = session.call(arguments()).fault
    assert fault is not None
    print(fault, fault.hint)
    assert fault.slug == entry.slug
    assert entry.says in fault.message
    assert entry.hint in (fault.hint or "")
    assert "\n" not in fault.message
    assert len(fault.message) < 260
    if entry.index:
        assert fault.index == entry.index
    written = getattr(entry.function, "py_func", entry.function)
    if (inspect.isfunction(written) and "# here" in inspect.getsource(written)) or "helper" in str(written):
        assert (fault.line, fault.source) in MARKED
