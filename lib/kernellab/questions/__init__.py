"""What a lesson asks. `score` asks a question on the visible inputs, and the grader asks again on hidden ones.

`practice` and `assembly` check the steps that carry no points.
"""

from kernellab.questions.architecture import Assembly, assembly, built
from kernellab.questions.fused import fused_cnn
from kernellab.questions.kernel import Kernel
from kernellab.questions.layouts import FullSize, Reshape, reshaping
from kernellab.questions.networks import Labels, Logits, Outputs
from kernellab.questions.scoring import Question, Score, Verdict, score
from kernellab.questions.speed import Speed
from kernellab.questions.steps import practice
from kernellab.questions.training import Steps

__all__ = [
    "Assembly",
    "FullSize",
    "Kernel",
    "Labels",
    "Logits",
    "Outputs",
    "Question",
    "Reshape",
    "Score",
    "Speed",
    "Steps",
    "Verdict",
    "assembly",
    "built",
    "fused_cnn",
    "practice",
    "reshaping",
    "score",
]
