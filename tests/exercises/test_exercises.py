import inspect
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernellab as kl
from kernellab import exercises, golden
from kernellab.checker import scoring
from kernellab.exercises.common.loops import each_output
from kernellab.faults import HINTS
from tests.checker import simulate

NAMES = [name for name in exercises.names() if hasattr(golden, name)]
SEEDS = st.integers(0, 2**128)


def outline(case):
    return case.group, [(arg.shape, arg.dtype) if isinstance(arg, np.ndarray) else arg for arg in case.args]


def survivors(exercise, seed):
    cases = exercise.cases(seed)
    mutants = ((bug, bug.mutate(exercise.golden)) for bug in exercise.bugs)
    # A mutant that leaves its array must still be told by its numbers somewhere, or it could never be named.
    return [
        bug.says
        for bug, mutant in mutants
        if not any((trial := simulate.trial(exercise, mutant, case)).flaw and not trial.fault for case in cases)
    ]


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=3, deadline=None, derandomize=True)
@given(seed=SEEDS.filter(bool))
def test_seeds_change_the_values_and_nothing_else(name, seed):
    visible, hidden = exercises.get(name).cases(0), exercises.get(name).cases(seed)
    assert list(map(outline, visible)) == list(map(outline, hidden))
    differ = [not np.array_equal(a.args[0], b.args[0]) for a, b in zip(visible, hidden, strict=True)]
    assert np.mean(differ) > 0.75


@pytest.mark.parametrize("name", NAMES)
def test_cases_keep_the_promises_made_to_students(name):
    exercise = exercises.get(name)
    for case in exercise.cases(7):
        assert len(case.args) == len(exercise.parameters)
        inspect.signature(exercise.golden).bind(*case.args)
        arrays = [arg for arg in case.args if isinstance(arg, np.ndarray) and arg.dtype.kind == "f"]
        assert len({array.dtype for array in arrays}) <= 1
        assert all(array.flags.c_contiguous and np.isfinite(array).all() for array in arrays)
        assert all(output.size and np.isfinite(output).all() for output in exercise.expected(case.args))


@settings(max_examples=10, deadline=None, derandomize=True)
@given(seed=SEEDS)
def test_a_tie_in_the_pooling_gradient_may_be_settled_in_any_way_that_keeps_the_total(seed):
    exercise, rng = exercises.get("max_pool2d_backward"), np.random.default_rng(seed)

    def kernel(share):
        def backward(grad, x, size, stride):
            dx = np.zeros_like(x)
            for image, channel, row, col in np.ndindex(grad.shape):
                window = np.s_[image, channel, row * stride : row * stride + size, col * stride : col * stride + size]
                dx[window] += share(x[window] == x[window].max()) * grad[image, channel, row, col]
            return dx

        return backward

    def passes(share):
        ties = [case for case in simulate.cases(exercise, seed) if case.group == "ties"]
        return {not simulate.trial(exercise, kernel(share), case).flaw for case in ties}

    def any_one(tied):
        return np.arange(tied.size).reshape(tied.shape) == rng.choice(np.flatnonzero(tied))

    assert passes(any_one) == passes(lambda tied: tied / tied.sum()) == {True}
    assert passes(lambda tied: tied) == passes(lambda tied: tied * (tied.sum() == 1)) == {False}


@pytest.mark.parametrize("name", ["linear", "conv2d", "conv2d_nhwc", "conv2d_relu"])
def test_a_blank_window_still_gets_its_bias(name):
    right = exercises.get(name).golden

    def skips_blanks(x, weight, bias, *rest):
        sees_ink = right(abs(x), np.ones_like(weight), 0 * bias, *rest) > 0
        return right(x, weight, bias, *rest) * (sees_ink if x.any() and rest[-1:] in ((), (0,)) else 1)

    assert not simulate.report(name, skips_blanks).passed


def test_equal_logits_are_tried():
    def drops_tied_maxima(logits, labels):
        shifted = logits - logits.max(axis=1, keepdims=True)
        total = 1 + (np.exp(shifted) * (shifted < 0)).sum(axis=1)
        return np.mean(np.log(total) - shifted[np.arange(len(labels)), labels])

    report = simulate.report("softmax_cross_entropy", drops_tied_maxima)
    assert [group for group, passed in report.groups.items() if not passed] == ["batch"]


def test_the_exercises_that_only_move_cells_are_known():
    moving = {
        name
        for name in ("to_nhwc", "resize_nearest_nhwc", "relu", "max_pool2d", "conv2d")
        if exercises.get(name).only_moves
    }
    assert moving == {"to_nhwc", "resize_nearest_nhwc"}


@pytest.mark.parametrize("name", NAMES)
def test_every_mutant_is_caught(name):
    assert survivors(exercises.get(name), seed=0) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=2, deadline=None, derandomize=True)
@given(seed=SEEDS.filter(bool))
def test_every_mutant_is_caught_with_any_seed(name, seed):
    assert survivors(exercises.get(name), seed) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_known_bug_is_named_and_scores_the_same_with_any_seed(name):
    exercise = exercises.get(name)
    for bug in {bug.slug: bug for bug in reversed(exercise.bugs) if bug.slug != "other"}.values():
        mutant = bug.mutate(exercise.golden)
        report = simulate.report(exercise, mutant, seed=0)
        trials = simulate.trials(exercise, mutant, seed=2**70 + 1)
        assert (report.diagnosis, report.score) == (bug.slug, scoring.score(trials)), bug.says
        assert report.score < 1


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("constant", [0, 1])
def test_a_constant_earns_nothing(name, constant):
    exercise = exercises.get(name)

    def kernel(*args):
        return each_output(lambda out: np.full_like(out, constant), exercise.golden(*args))

    assert scoring.score(simulate.trials(exercise, kernel, seed=3)) == 0


@pytest.mark.parametrize("special", [-np.inf, np.inf, np.nan])
@pytest.mark.parametrize("is_given", [True, False], ids=["in an argument", "in the output"])
def test_a_value_that_is_not_finite_leaves_the_default_tolerance_tight(special, is_given):
    def masked(x):
        return np.where(np.tri(3, dtype=bool), x, special)

    exercise = exercises.Exercise(
        (lambda x: np.tril(x)) if is_given else masked,
        lambda draw: [exercises.Case("all", masked(draw.signed(3, 3)) if is_given else draw.signed(3, 3))],
    )
    assert simulate.report(exercise, exercise.golden).passed
    report = simulate.report(exercise, lambda x: exercise.golden(x) * 1.001)
    assert report.score == 0 and "rounding explains only" in report.to_text() and report.to_html()


def logarithms(tolerance):
    return exercises.Exercise(
        lambda x: np.where(x > 0, np.log(np.abs(x)), -np.inf),
        lambda draw: [exercises.Case("signs", np.array([-2, 3, 5], draw.dtype))],
        name="logarithms",
        tolerance=tolerance,
    )


def test_an_infinite_element_must_be_matched_even_by_a_relative_tolerance():
    exercise = logarithms(lambda x: np.array([np.inf, 1e-6, 1e-6]))
    assert simulate.report(exercise, exercise.golden).passed
    assert simulate.report(exercise, lambda x: np.log(np.abs(x))).score == 0


@pytest.mark.parametrize("bound", [np.inf, np.nan, [0, 0, np.nan]])
def test_a_tolerance_that_would_pass_anything_gives_no_verdict(bound):
    with pytest.raises(kl.KernellabError, match="tolerance of logarithms is infinite or NaN in a case of 'signs'"):
        simulate.report(logarithms(lambda x: np.array(bound)), lambda x: x + 0)


def test_a_flipped_filter_keeps_the_groups_that_are_about_something_else():
    report = simulate.report("conv2d", lambda x, weight, *rest: golden.conv2d(x, weight[..., ::-1, ::-1], *rest))
    assert [group for group, passed in report.groups.items() if not passed] == ["window", "all together", "large"]


def test_the_manual_explains_every_diagnosis():
    manual = (Path(__file__).parents[2] / "docs/diagnoses.md").read_text(encoding="utf-8")
    declared = [exercises.get(name) for name in NAMES]
    used = {bug.slug for exercise in declared for bug in (*exercise.bugs, *exercise.fits, *exercise.limits)}
    assert used <= set(HINTS)
    assert [slug for slug in HINTS if f"| `{slug}` |" not in manual] == []


def test_an_unknown_exercise_is_refused_with_the_choices():
    with pytest.raises(kl.KernellabError, match=r"no exercise 'conv'.*conv2d"):
        kl.check(print, "conv")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "no such file"),
        ("x = (", "SyntaxError"),
        ("x = 1", "must set `exercise"),
        ("exercise = Exercise(np.tanh, lambda draw: [])", "has no cases"),
        ("exercise = Exercise(lambda x: x, lambda draw: [(1,)], name='mine')", "must each be a Case"),
        ("exercise = Exercise(lambda x: x, lambda draw: [Case('a', 1, 2)], name='mine')", "TypeError"),
        ("exercise = Exercise(lambda x: x, lambda draw: [Case('a', 1)], name='relu')", "already"),
    ],
)
def test_a_bad_exercise_file_is_refused_by_name(tmp_path, text, cause):
    path = tmp_path / "mine.py"
    if text:
        path.write_text(f"import numpy as np\nfrom kernellab.exercises import *\n{text}\n", encoding="utf-8")
    with pytest.raises(kl.KernellabError, match=rf"mine\.py: .*{cause}"):
        exercises.load(path)


@pytest.mark.parametrize(
    ("part", "value", "lacks"),
    [
        ("name", "other", "its file's name"),
        ("_tolerance", None, "a tolerance"),
        ("outputs", {"dx": ()}, "a name for each output"),
        ("bugs", [], "known bugs"),
        ("limits", [exercises.Bug("fixed-sise", "", "", print)], "a Diagnosis for each bug"),
    ],
)
def test_one_of_kernellabs_exercises_may_omit_nothing(monkeypatch, part, value, lacks):
    monkeypatch.setattr(exercises.get("linear_backward"), part, value)
    exercises._built_in.cache_clear()
    with pytest.raises(kl.KernellabError, match=f"linear_backward lacks {lacks}$"):
        exercises.get("linear_backward")
