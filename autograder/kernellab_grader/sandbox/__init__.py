"""Confines a command: with bubblewrap where it works, else with Landlock, else with limits alone."""

from kernellab_grader.sandbox.levels import LEVELS, choose, describe, obstacle
from kernellab_grader.sandbox.sandbox import Sandbox

__all__ = ["LEVELS", "Sandbox", "choose", "describe", "obstacle"]
