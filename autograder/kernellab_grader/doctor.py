"""What `kernellab doctor` says about grading on this machine."""

from kernellab.doctor import Finding
from kernellab.errors import KernellabError
from kernellab_grader import sandbox


def findings() -> list[Finding]:
    try:
        level = sandbox.choose()
    except KernellabError as error:
        return [Finding("isolation", False, str(error))]
    stronger = sandbox.LEVELS[: sandbox.LEVELS.index(level)]
    passed_over = [f"Not {name}: {sandbox.obstacle(name) or 'KERNELLAB_ISOLATION is set'}." for name in stronger]
    return [Finding("isolation", level != "process", " ".join([sandbox.describe(level), *passed_over]))]
