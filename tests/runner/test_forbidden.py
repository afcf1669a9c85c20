import inspect
import pkgutil
from pathlib import Path

import pytest

from kernellab.runner import answer_paths, forbidden
from kernellab.runner.process import Server
from kernellab_grader.sandbox.view import view


@pytest.mark.parametrize("start", [lambda: view(answers=False), lambda: Server({})], ids=["sandbox", "runner"])
def test_nothing_starts_if_a_hidden_module_has_moved(monkeypatch, start):
    monkeypatch.setattr(forbidden, "ANSWER_MODULES", (*forbidden.ANSWER_MODULES, "kernellab.moved"))
    with pytest.raises(RuntimeError, match=r"kernellab\.moved .* no such module"):
        start()


@pytest.mark.parametrize(
    "name",
    [
        "kernellab.golden:conv2d",
        "kernellab.golden:conv2d_backward",
        "kernellab.golden.operators.reductions:Softmax",
        "kernellab.golden.operators:reshaped",
        "kernellab.exercises:Exercise",
        "kernellab.exercises.conv2d:cases",
        "kernellab.exercises.common.loops:each_output",
        "kernellab.checker:check",
    ],
)
def test_what_knows_the_answers_lies_in_a_hidden_module(name):
    file = Path(inspect.getfile(pkgutil.resolve_name(name))).resolve()
    assert any(file.is_relative_to(path) for path in answer_paths())
    assert any(file.is_relative_to(path) for path in view(answers=False).hidden)


def test_the_forbidden_parts_of_kernellab_exist():
    for name in forbidden.FORBIDDEN_MODULES:
        if name.startswith("kernellab"):
            assert pkgutil.resolve_name(name)
