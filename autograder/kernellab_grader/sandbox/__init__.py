"""Confines a command: with bubblewrap where it works, else with Landlock. A weaker level must be chosen by name."""

from kernellab_grader.sandbox.choice import choose, obstacle
from kernellab_grader.sandbox.levels import AUTOMATIC, Level, describe
from kernellab_grader.sandbox.sandbox import Sandbox

__all__ = ["AUTOMATIC", "Level", "Sandbox", "choose", "describe", "obstacle"]
