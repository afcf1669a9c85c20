import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbgrader.utils import get_partial_grade

import kernellab as kl
from kernellab import nn, runner
from kernellab.questions import Labels, Logits, Outputs, Score
from kernellab.questions.finding import Finding
from kernellab.questions.steps import STEPS, exercise_for
from tests.lessons import kernels
from tests.lessons.kernels import answers

MLP, CNN = kl.datasets.course_mlp(), kl.datasets.course_cnn()
POOLING = nn.MaxPool2d((3, 3), 3)(nn.Input2d("images", 12, 15, 3))
CONVOLUTION = nn.Conv2d("c", 3, 16, 5)(nn.Input2d("images", 15, 20, 3))


@given(st.floats() | st.sampled_from([np.float64(0), np.float32(0.3), False, True]), st.floats(0, 1000))
def test_nbgrader_reads_any_score_as_a_number_in_range(share, points):
    score = Score(Finding("q", share, None, ""), points)
    read = get_partial_grade({"data": {"text/plain": repr(score)}}, points)
    assert read == (min(float(share), 1) * points if share > 0 else 0)


@pytest.mark.parametrize("points", [-1, float("nan"), float("inf")])
def test_impossible_points_are_refused(points):
    with pytest.raises(kl.KernellabError, match="points must be"):
        Score(Finding("q", 1, None, ""), points)


def test_a_finding_shows_a_students_text_as_text():
    assert "<script>" not in Finding("<script>", 0, "other", "<script>", "<script>").to_html()


def test_a_partly_right_kernel_earns_part_of_the_points():
    linear = answers("01_linear", linear=("total = bias[neuron]", "total = 0.0"))["linear"]
    score = kl.score(kl.questions.Kernel(linear, "linear", loops=True), points=7)
    assert 0 < float(repr(score)) < 7
    assert score.verdict.diagnosis == "missing-bias"


@pytest.mark.parametrize(
    ("relu", "diagnosis"),
    [
        (kernels.unwritten, "not-implemented"),
        (None, "not-implemented"),
        (kl.golden.relu, "borrowed"),
        (kernels.borrowed_relu, "borrowed"),
        (kernels.plain_relu, "not-jitted"),
        (kernels.relu_in_place, "modifies-input"),
        (kernels.relu_of_one_cell, "wrong-shape"),
    ],
)
def test_a_network_question_needs_each_kernel_to_be_the_students_own_and_safe(relu, diagnosis):
    pooled = nn.MaxPool2d(2, 2)(nn.ReLU()(nn.Input2d("images", 4, 6, 1)))
    max_pool2d = answers("02_pooling")["max_pool2d"]
    verdict = Outputs(pooled, 30, relu=relu, max_pool2d=max_pool2d).ask(1)
    assert (verdict.score, verdict.diagnosis) == (0, diagnosis)
    assert "your own working relu" in verdict.to_text()


def test_golden_cannot_be_made_to_earn_points():
    with pytest.raises(kl.KernellabError, match="golden alone"):
        Logits(CNN, 20)
    with pytest.raises(kl.KernellabError, match="runs your conv2d"):
        Logits(MLP, 20, conv2d=kernels.unwritten).ask(0)


@pytest.mark.parametrize("linear", [kernels.linear_that_guesses, kernels.linear_of_nan])
def test_labels_that_agree_by_chance_earn_nothing(linear):
    verdict = Labels(MLP, 1000, linear=linear).ask(3)
    assert (verdict.score, verdict.diagnosis) == (0, "other")


def test_another_order_of_summing_is_right_and_a_float32_sum_is_not():
    assert Logits(CNN, 20, linear=runner.pack(kernels.linear_by_blas)).ask(2**61).score == 1
    narrow = answers("01_linear", linear=("= total", "= np.float32(total)"))["linear"]
    assert Logits(CNN, 20, linear=narrow).ask(5).score == 0


def test_a_maximum_that_starts_at_zero_fails_the_pooling_question():
    bug = ("best = x[image, channel, row * stride, col * stride]", "best = 0.0")
    verdict = Outputs(POOLING, 10, max_pool2d=answers("02_pooling", max_pool2d=bug)["max_pool2d"]).ask(7)
    assert verdict.score == 0 and "is 0, expected -" in verdict.to_text()


def test_a_bug_that_the_question_never_meets_costs_nothing_and_its_parameters_stay_hidden():
    conv2d = answers("03_convolution", conv2d=("0 <= in_row < height", "in_row < height"))["conv2d"]
    assert Outputs(CONVOLUTION, 10, conv2d=conv2d).ask(1).score == 1
    assert CONVOLUTION.params == {}


@pytest.mark.parametrize(
    ("lesson", "step", "bug", "diagnosis"),
    [
        ("01_linear", "relu_row", (", dtype=x.dtype", ""), "wrong-dtype"),
        ("01_linear", "linear_row", ("total += x", "total = x"), "overwrites-sum"),
        (
            "02_pooling",
            "max_pool_plane",
            ("best = image[row * stride, col * stride]", "best = 0.0"),
            "max-starts-at-zero",
        ),
        ("03_convolution", "slide", ("weight[down, across]", "weight[::-1, ::-1][down, across]"), "flipped-kernel"),
        ("03_convolution", "slide_strided", ("col * stride + across", "col + across"), "stride-ignored"),
        ("03_convolution", "slide_padded", ("0 <= in_row < height", "in_row < height"), "negative-index"),
    ],
)
def test_a_practice_step_names_the_usual_mistake(lesson, step, bug, diagnosis):
    assert kl.questions.practice(answers(lesson, **{step: bug})[step], step).diagnosis == diagnosis


@pytest.mark.parametrize("name", STEPS)
def test_a_practice_step_has_cases_in_each_of_its_groups_and_dtypes(name):
    found = {(case.group, case.args[0].dtype.name) for case in exercise_for(name).cases(0)}
    dtypes = ["float32"] if name.startswith("convolve_") else ["float32", "float64"]
    assert found == {(group, dtype) for group in STEPS[name].groups for dtype in dtypes}


@pytest.mark.parametrize(
    ("edit", "says"),
    [
        (("filters, 3)", "filters, (3, 3))"), "every layer is right"),
        (
            ("nn.ReLU()(nn.Conv2d(second", "(nn.Conv2d(second"),
            "MaxPool2d(kernel_size=2, stride=2, padding=0) doesn't belong",
        ),
        (('"c3"', '"c5"'), "its name or one of its numbers"),
        (("16 * 4 * 4", "784"), "layer f"),
        (("nn.Flatten()(", "nn.Flatten("), "two pairs of brackets"),
        (('nn.Linear("f", 16 * 4 * 4, 10)', ""), "ends too soon"),
        (("return nn.Linear", "nn.Linear"), "returned None"),
    ],
)
def test_assembly_says_where_a_network_goes_wrong(edit, says):
    finding = kl.questions.assembly(answers("04_mnist", build_cnn=edit)["build_cnn"], like=CNN)
    assert says in finding.to_text()
    assert finding.passed == (says == "every layer is right")


def test_assembly_shows_the_line_that_raised():
    def build():
        return nn.Conv2d("c1", 3, 8, 3)(nn.Input2d("images", 28, 28, 1))

    assert ': return nn.Conv2d("c1", 3, 8, 3)' in kl.questions.assembly(build, like=CNN).evidence
