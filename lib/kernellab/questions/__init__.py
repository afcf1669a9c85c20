"""What a lesson's test cells ask. `score` asks on the visible inputs, and the grader asks again on hidden ones."""

from kernellab.questions.kernel import Kernel
from kernellab.questions.scoring import Question, Score, Verdict, score

__all__ = ["Kernel", "Question", "Score", "Verdict", "score"]
