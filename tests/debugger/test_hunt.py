import os

import numpy as np
import pytest

import kernellab as kl
from kernellab import runner
from kernellab.debugger import BugHunt, hunt

CNN, DIGITS = kl.datasets.course_cnn(), kl.datasets.mnist_test()[0]
HUNT = BugHunt("a hunt for the tests")
LAYERS = [node.name for node in CNN.model().graph([DIGITS[:1]]).layers[1:-2]]


@pytest.fixture(scope="module")
def found():
    """As a student finds them."""
    diffs = {name: kl.diff(CNN, HUNT[name], DIGITS[:count]) for name, count in {"A": 2, "B": 20, "C": 1000}.items()}
    assert all(sum(not layer.passed for layer in result.layers) == 1 for result in diffs.values())
    return {name: (result.first.name, result.first.worst.index[1]) for name, result in diffs.items()}


def verdict(answer):
    return HUNT.question(runner.pack(lambda: answer)).ask(seed=5)


def test_what_the_debugger_finds_earns_full_marks(found):
    assert len({layer for layer, _ in found.values()}) == 3
    assert verdict(found).score == 1 and verdict(found).diagnosis is None


def test_the_third_bug_hides_from_a_small_test():
    assert kl.diff(CNN, HUNT["C"], DIGITS[:100]).passed


def test_a_layer_alone_earns_half_and_the_verdict_gives_nothing_away(found):
    layer, channel = found["A"]
    marked = verdict({"A": [f" {layer.upper()}", np.int64(channel + 1)], "B": ("f", found["B"][1]), "C": None})
    assert marked.score == pytest.approx(0.5 / 3)
    assert not any(name in marked.to_text().replace('("c1", 0)', "") for name, _ in found.values())


def test_a_layer_that_does_not_exist_is_not_called_right():
    assert "A: the network has no layer 'conv1'" in verdict({"A": ("conv1", 0)}).evidence


def test_a_blank_or_malformed_answer_earns_nothing():
    def blank():
        raise NotImplementedError()

    def automatic():
        return kl.diff(CNN, HUNT["A"])

    assert HUNT.question(blank).ask(0).score == verdict(["c1", 0]).score == 0
    assert HUNT.question(automatic).ask(0).diagnosis == "borrowed"


def test_another_name_is_another_hunt():
    places = {kl.diff(CNN, BugHunt(name)["A"], DIGITS[:1]).first.name for name in ("spring", "summer", "autumn")}
    assert len(places) > 1


def test_no_attribute_holds_a_layers_name_or_a_channel():
    bug = hunt._planted(HUNT.name, "A")
    held = [*vars(bug).values(), *vars(HUNT).values(), *vars(HUNT["A"]).values()]
    held += [cell.cell_contents for cell in bug.wrong.__closure__ or ()]
    assert {value for value in held if isinstance(value, str | int)} == {HUNT.name, "A"}


def own_verdict(answer, name):
    return HUNT.question(lambda: answer, lambda: name).ask(seed=5)


def test_a_student_finds_their_own_bugs_which_earn_a_classmate_little():
    mine = HUNT.of(lambda: "Sample Zéro-Un")
    firsts = {name: kl.diff(CNN, mine[name], DIGITS[:20]).first for name in "AB"}
    answer = {name: (first.name, first.worst.index[1]) for name, first in firsts.items()}
    retyped = own_verdict(answer, "  SAMPLE, zero un ")
    assert (retyped.score, retyped.owner) == (pytest.approx(2 / 3), "sample zero un")
    assert own_verdict(answer, "Sample 02").score < 1 / 3


def test_a_class_has_no_two_hunts_alike():
    def places(hunt_name):
        return tuple(
            next((layer, channel) for layer in LAYERS for channel in range(16) if bug.is_in_channel(layer, channel))
            for bug in (hunt._planted(hunt_name, network) for network in "AB")
        )

    # C, which is slow to place, tells most of the rest apart.
    assert len({places(f"sample-{number:02}") for number in range(50)}) >= 48


def test_every_name_has_a_hunt():
    for taken, network in enumerate("ABC"):
        assert all(hunt._places(network, layer) for layer in LAYERS[: taken + 1])


@pytest.mark.parametrize("my_name", [lambda: " - ", lambda: 7, lambda: "x" * 201, lambda: os.getcwd()])  # noqa: PTH109
def test_a_name_that_is_not_typed_in_is_refused_in_the_notebook(my_name, capsys):
    assert HUNT.of(my_name) is HUNT and "only a practice hunt" in capsys.readouterr().out
    assert "typed between quotes" in HUNT.question(dict, my_name).ask(0).summary
