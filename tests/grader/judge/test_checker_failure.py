from tests.checker.unwatchable import UNWATCHABLE_RELU
from tests.grader.judge.kit import answer, check, grade, handed_in, outcome, setup


def test_a_kernel_that_cant_be_watched_gets_no_score():
    master = [setup("import kernellab as kl"), answer("relu"), check("test", 'kl.check(relu, "relu")')]
    result = grade(master, handed_in(master, relu=UNWATCHABLE_RELU.format(error="AttributeError")))
    assert (result.status, result.points) == ("grader-error", {"test": None})
    assert outcome(result, "test").diagnosis == "grader-error"
    assert "couldn't add its safety checks" in result.reason
