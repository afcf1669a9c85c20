"""Nothing about an operator is left to a default."""

import re
import subprocess
import sys
from importlib.resources import files

import numpy as np
import pytest

from kernellab import exercises
from kernellab.exercises.common.kinds import KINDS, misfit
from kernellab.golden import operators
from kernellab.graph import Operator, placeholder
from kernellab.graph.nodes import Reads


@pytest.mark.parametrize("left_out", Operator.__annotations__)
def test_an_operator_that_leaves_a_fact_out_is_refused(left_out):
    facts = {fact: getattr(operators.relu, fact) for fact in Operator.__annotations__ if fact != left_out}
    with pytest.raises(TypeError, match=f"New doesn't state its {left_out}$"):
        type("New", (Operator,), facts)()


def test_each_built_in_exercise_computes_the_kind_of_layer_that_has_its_name():
    named = [name for name in KINDS if name in exercises.built_in()]
    assert {"conv2d", "relu"} <= set(named) and not any(misfit(exercises.get(name)) for name in named)


def test_products_count_their_multiply_adds():
    x = placeholder("x", (2, 3))
    for node in (operators.matmul(x, np.ones((3, 5))), operators.linear(x, np.ones((5, 3)), np.ones(5))):
        assert node.op.multiply_adds(node) == 3


def test_the_explorer_knows_every_receptive_field():
    script = (files("kernellab.debugger.explorer") / "static/fields.js").read_text(encoding="utf-8")
    rules = script.split("const READS = {")[1].split("\n};")[0]
    assert set(re.findall(r"^  (\w+)[:(]", rules, re.MULTILINE)) == set(Reads)


def test_the_engine_names_what_it_lacks_at_import():
    add = "from kernellab.golden.operators import *; ALL['new'] = object(); elementwise.UNARY['sine'] = None"
    done = subprocess.run([sys.executable, "-c", f"{add}; import kernellab_engine"], capture_output=True, text=True)
    assert "ImportError: the engine has no kernel for new, sine" in done.stderr
