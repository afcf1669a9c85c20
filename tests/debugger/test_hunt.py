import numpy as np
import pytest

import kernellab as kl
from kernellab import runner
from kernellab.debugger import BugHunt, hunt

CNN, DIGITS = kl.datasets.course_cnn(), kl.datasets.mnist_test()[0]
HUNT = BugHunt("a hunt for the tests")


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
