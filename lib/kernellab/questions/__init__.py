"""What a lesson asks. `score` asks a question on the visible inputs, and the grader asks again on hidden ones.

`practice`, `assembly` and `technique` check a step where it is taught.
"""

from kernellab.questions.architecture import Assembly, assembly, built
from kernellab.questions.caches import Traffic, traffic
from kernellab.questions.fused import fused_cnn
from kernellab.questions.kernel import Kernel
from kernellab.questions.layouts import FullSize, Reshape, reshaping
from kernellab.questions.networks import Labels, Logits, Outputs
from kernellab.questions.optimiser_class import Optimiser, optimiser
from kernellab.questions.residual import Residual, blocks
from kernellab.questions.scoring import Question, Score, Verdict, score
from kernellab.questions.speed import Speed
from kernellab.questions.steps import practice
from kernellab.questions.techniques import Technique, technique
from kernellab.questions.tensor_class import Autograd, autograd
from kernellab.questions.training import Steps

__all__ = [
    "Assembly",
    "Autograd",
    "FullSize",
    "Kernel",
    "Labels",
    "Logits",
    "Optimiser",
    "Outputs",
    "Question",
    "Reshape",
    "Residual",
    "Score",
    "Speed",
    "Steps",
    "Technique",
    "Traffic",
    "Verdict",
    "assembly",
    "autograd",
    "blocks",
    "built",
    "fused_cnn",
    "optimiser",
    "practice",
    "reshaping",
    "score",
    "technique",
    "traffic",
]
