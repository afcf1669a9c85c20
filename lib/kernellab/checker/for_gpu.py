"""The last step in checking CUDA code: the simulator is Python, and runs much that a GPU would refuse to compile."""

from kernellab import gpu, runner
from kernellab.checker.compare import Trial
from kernellab.exercises import Exercise
from kernellab.faults import Diagnosis


def compile_to_ptx(
    kernel: runner.Kernel, exercise: Exercise, trials: list[Trial]
) -> tuple[list[Trial], tuple[str, ...]]:
    """The trials, which passed, or the one that a GPU would refuse; and a warning, if that can't be found out here."""
    reason = f"that needs no GPU, only {gpu.INSTALL}"
    if gpu.has_compiler():
        case = next(trial.case for trial in trials if trial.dtype == trials[-1].dtype)
        with runner.Session(kernel, device="ptx") as session:
            outcome = session.call(case.args)
        if outcome.fault and outcome.fault.slug == Diagnosis.TYPING_ERROR:
            return [Trial(exercise, case, outcome)], ()
        if not (outcome.fault or outcome.value):
            return trials, ()
        reason = str(outcome.fault or outcome.value)[:200]
    return trials, (
        f"This ran on the simulator only, and a GPU may yet refuse it. It wasn't compiled to PTX: {reason}.",
    )
