"""Check a kernel against golden: run it, compare, diagnose, report."""

from kernellab.checker.checking import VISIBLE_SEED, assert_kernel, check
from kernellab.checker.diagnose import diagnose_call
from kernellab.checker.report import Failure, Report

__all__ = ["VISIBLE_SEED", "Failure", "Report", "assert_kernel", "check", "diagnose_call"]
