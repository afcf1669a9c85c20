"""A job for a lesson of several notebooks. Each is graded on its own, in new processes, as nbgrader would run it."""

import json
from collections.abc import Callable
from dataclasses import replace

from kernellab.faults import Diagnosis
from kernellab_grader.course import joining
from kernellab_grader.judge.display import shown
from kernellab_grader.judge.job import CellOutcome, Job, Result
from kernellab_grader.notebooks import autograded
from kernellab_grader.notebooks.master import Role, read_master
from kernellab_grader.notebooks.matching import Part
from kernellab_grader.records.status import Status

_ABSENT = "This notebook wasn't handed in, so it has no points."


def grade_each(job: Job, grade_one: Callable[[Job], Result]) -> Result:
    masters = joining.split(job.lesson, json.loads(job.master))
    work = joining.unpack(job.lesson, job.submitted)
    if list(masters) == [job.lesson] and job.lesson in work:
        return grade_one(replace(job, submitted=work[job.lesson]))
    if not work.keys() & masters.keys():
        return Result(Status.WRONG_NOTEBOOK, f"none of the lesson's notebooks was handed in: {', '.join(masters)}")
    results = {}
    for name, master in masters.items():
        own = replace(job, master=json.dumps(master).encode(), submitted=work.get(name, b""))
        result = grade_one(own) if name in work else _absent(name, own)
        results[name] = replace(result, reason=result.reason and f"{name}.ipynb: {result.reason}")
        if result.notebook is None:
            return results[name]
    return _joined(job.lesson, results)


def _absent(name: str, job: Job) -> Result:
    """Zero for every cell, even for a test that a blank would pass."""
    cells = read_master(job.master, job.files)
    parts = [Part(cell.role, cell.is_code, cell.handed_out, cell) for cell in cells]
    graded = [cell for cell in cells if cell.points is not None]
    tests = [cell for cell in graded if cell.role is Role.TEST]
    verdicts = {part: {"unanswered": True} for part in parts if part.role is Role.ANSWER}
    outputs = {part: [shown({"text/plain": _ABSENT})] for part in parts if part.role is Role.TEST}
    return Result(
        Status.OK,
        points={cell.grade_id: 0.0 for cell in graded},
        unanswered=tuple(cell.grade_id for cell in cells if cell.role is Role.ANSWER),
        notebook=autograded.write(parts, outputs, verdicts, [_ABSENT]),
        repairs=(_ABSENT,),
        outcomes=tuple(
            CellOutcome(cell.grade_id, cell.grade_id, 0.0, cell.points or 0, Diagnosis.NOT_IMPLEMENTED, _ABSENT)
            for cell in tests
        ),
        absent=(name,),
    )


def _joined(lesson: str, results: dict[str, Result]) -> Result:
    def name(notebook: str, grade_id: str) -> str:
        return joining.cell_name(lesson, notebook, grade_id)

    each = results.items()
    worst = max(results.values(), key=lambda result: (result.status is not Status.OK, bool(result.traceback)))
    return replace(
        worst,
        points={name(where, cell): points for where, result in each for cell, points in result.points.items()},
        unanswered=tuple(name(where, cell) for where, result in each for cell in result.unanswered),
        doubts={name(where, cell): doubt for where, result in each for cell, doubt in result.doubts.items()},
        notebook=autograded.join(lesson, {where: result.notebook or "" for where, result in each}),
        repairs=tuple(f"{where}: {note}" for where, result in each for note in result.repairs),
        outcomes=tuple(
            replace(
                outcome,
                cell=name(where, outcome.cell),
                exercise=name(where, outcome.cell) if outcome.exercise == outcome.cell else outcome.exercise,
            )
            for where, result in each
            for outcome in result.outcomes
        ),
        isolation=max(result.isolation for result in results.values()),
        absent=tuple(where for result in results.values() for where in result.absent),
    )
