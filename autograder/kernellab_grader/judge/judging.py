"""One job from start to end, in a process of its own: read, repair, run the answers, run the tests, write."""

import os
import sys
import traceback
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import matplotlib
from nbformat import NotebookNode, from_dict

from kernellab import exercises, runner
from kernellab_grader import hidden
from kernellab_grader.judge import answers, doubts
from kernellab_grader.judge.display import Display, shown, stream
from kernellab_grader.judge.job import Job, Result
from kernellab_grader.judge.live import LiveNotebook
from kernellab_grader.judge.tester import Tested, Tester
from kernellab_grader.notebooks import autograded, reading
from kernellab_grader.notebooks.exercises import is_carrier
from kernellab_grader.notebooks.master import Role, read_master
from kernellab_grader.notebooks.matching import Part, WrongNotebookError, rebuild
from kernellab_grader.records.status import Status
from kernellab_grader.sandbox import Sandbox
from kernellab_grader.sandbox.folders import write_files

_REFUSALS = {
    reading.UnreadableError: Status.UNREADABLE,
    reading.TooLargeError: Status.TOO_LARGE,
    WrongNotebookError: Status.WRONG_NOTEBOOK,
}


def judge_notebook(job: Job, sandbox: Sandbox, folder: Path) -> Result:
    """`folder` is the judge's own, which no sandbox sees."""
    notes: list[str] = []
    master = read_master(job.master, job.files)
    try:
        parts = rebuild(master, reading.read(job.submitted, notes), notes)
    except tuple(_REFUSALS) as refusal:
        return Result(_REFUSALS[type(refusal)], str(refusal))

    os.chdir(folder)
    sys.path.append(str(folder))
    write_files(folder, {**job.files, **job.private_files, **{f"exercises/{k}": v for k, v in job.exercises.items()}})
    for name in job.exercises:
        exercises.load(folder / "exercises" / name)
    display = Display(str(folder), job.limits.output_characters)
    # The tests are the main module, as in Jupyter, so that they can patch "__main__.helper".
    sys.modules["judge_server"], sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    names = vars(sys.modules["__main__"])
    notebook = LiveNotebook(parts, replace(sandbox, files={**_font_list(), **job.files}), job.limits, names, notes)

    hidden._secret = job.secret
    limits = runner.Limits(cpu_seconds=job.limits.call_cpu_seconds, memory_bytes=job.limits.memory_mb << 20)
    runner.configure(replace(sandbox, answers=False).wrap, limits, brief=True)
    tests = Tester(master, display, notebook).run(parts)
    notes += notebook.finish()
    return _result(job, parts, notebook.answers, tests, notes)


def failure(error: BaseException, where: str = "") -> Result:
    reason = f"{where}{type(error).__name__}: {error}".strip().partition("\n")[0]
    return Result(Status.GRADER_ERROR, reading.clean(reason), traceback="".join(traceback.format_exception(error)))


def _result(
    job: Job, parts: list[Part], collected: answers.Answers, tests: dict[Part, Tested], notes: list[str]
) -> Result:
    result = Result(Status.OK)
    for test in tests.values():
        if test.failure and not test.outcome.max_points:
            notes.append(f"The grader couldn't show '{test.outcome.cell}'. That costs no points.")
            result = replace(result, traceback=result.traceback or failure(test.failure).traceback)
        elif test.failure and result.status == Status.OK:
            result = failure(test.failure, f"in the test '{test.outcome.cell}': ")

    outcomes = {part: test.outcome for part, test in tests.items()}
    review = doubts.review(parts, collected, outcomes, job.files)
    graded = {part: part.master.grade_id for part in parts if part.master and part.master.points is not None}
    earned = dict.fromkeys(review.unanswered, 0.0) | {part: outcome.points for part, outcome in outcomes.items()}
    limit = job.limits.output_characters
    outputs = {part: _student_outputs(run, limit) for part, run in collected.runs.items() if part.by_student}
    outputs |= {part: [*test.outputs, _points_output(test)] for part, test in tests.items()}
    verdicts: dict[Part, dict[str, object]] = {
        part: {"exercise": outcome.exercise, "points": outcome.points, "diagnosis": outcome.diagnosis}
        for part, outcome in outcomes.items()
    }
    verdicts |= {part: {"unanswered": True} for part in review.unanswered}
    verdicts |= {part: {**verdicts.get(part, {}), "doubt": doubt} for part, doubt in review.doubts.items()}
    shown = [part for part in parts if part.role is not Role.OWN or not is_carrier(part.source)]
    return replace(
        result,
        points={grade_id: earned.get(part) for part, grade_id in graded.items()},
        unanswered=tuple(part.master.grade_id for part in review.unanswered if part.master),
        doubts={part.master.grade_id: doubt for part, doubt in review.doubts.items() if part.master},
        notebook=autograded.write(shown, outputs, verdicts, notes),
        repairs=tuple(notes),
        outcomes=tuple(outcomes.values()),
    )


def _student_outputs(run: answers.CellRun, limit: int) -> list[NotebookNode]:
    problems = [*(stop.message for stop in run.stops), *run.errors]
    errors = [{"output_type": "error", "ename": "Error", "evalue": text, "traceback": [text]} for text in problems]
    figures = [shown({"image/png": figure, "text/plain": "A figure"}) for figure in run.figures]
    return [*([stream(run.printed, limit)] if run.printed else []), *figures, *map(from_dict, errors)]


def _points_output(test: Tested) -> NotebookNode:
    """nbgrader reads a test cell's points from its one result. An error keeps it from giving full marks."""
    if test.outcome.points is None:
        return from_dict({"output_type": "error", "ename": "GraderError", "evalue": "", "traceback": ["Not graded."]})
    data = {"text/plain": repr(test.outcome.points)}
    return from_dict({"output_type": "execute_result", "execution_count": None, "data": data, "metadata": {}})


def _font_list() -> dict[str, bytes]:
    """Without it, importing Matplotlib would search the machine for fonts in every new sandbox."""
    return {file.name: file.read_bytes() for file in Path(matplotlib.get_cachedir()).glob("fontlist-*.json")}
