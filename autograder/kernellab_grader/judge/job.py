"""What goes to the judge and what comes back. Both are plain data, so a job can run on another machine."""

from dataclasses import dataclass, field

from kernellab_grader.records.status import Status


@dataclass(frozen=True)
class JobLimits:
    """Caps on one submission. Time is CPU time, so a busy machine changes no grade."""

    cell_cpu_seconds: float = 30  # one of the student's cells
    notebook_cpu_seconds: float = 120  # all of them; after that only definitions run
    call_cpu_seconds: float = 10  # one call of a student's function by a test, not counting compilation
    idle_seconds: float = 20  # a cell that sleeps or waits
    wall_seconds: float = 1800  # the whole job: a backstop, and reaching it is the grader's failure
    memory_mb: int = 4096
    disk_mb: int = 256
    processes: int = 64
    output_characters: int = 10_000  # kept of one cell's output
    notebook_mb: int = 50


@dataclass(frozen=True)
class Job:
    lesson: str
    master: bytes = field(repr=False)  # the .ipynb with solutions and hidden tests; several are joined
    submitted: bytes = field(repr=False)  # the student's file, as it came; several are packed (course/joining.py)
    secret: str = field(repr=False)
    limits: JobLimits = JobLimits()
    isolation: str = "auto"  # or a sandbox.Level
    # Contents by relative path:
    exercises: dict[str, bytes] = field(default_factory=dict, repr=False)  # the course's own, in loading order
    files: dict[str, bytes] = field(default_factory=dict, repr=False)  # handed out with the lesson
    private_files: dict[str, bytes] = field(default_factory=dict, repr=False)  # beside the master; judge only
    # Folders that the sandbox must not see even if they lie among the libraries: the course, the download.
    private_folders: tuple[str, ...] = ()


@dataclass(frozen=True)
class CellOutcome:
    """What became of one test cell."""

    cell: str  # its grade_id
    exercise: str
    points: float | None  # None: the grader failed, and a person must look
    max_points: float
    diagnosis: str | None  # None when it passed
    text: str  # the report, as the student reads it
    speed: float | None = None  # of a timed question that passed: a multiple of the reference kernel's
    owner: str = ""  # of a question that differs by student: the name that the notebook gave for it


@dataclass(frozen=True)
class Result:
    """With any status but OK, `reason` says what happened, and no missing point may be recorded as a zero."""

    status: Status
    reason: str = ""  # one line for the instructor; after GRADER_ERROR it may quote a hidden test
    # Every graded cell by grade_id. None waits for a person: a written answer, or a test that the grader failed.
    points: dict[str, float | None] = field(default_factory=dict)
    unanswered: tuple[str, ...] = ()  # grade_ids of answer cells left as they were handed out
    # Why a person must look at a cell before its points are final, by grade_id: the judge may have missed the work.
    doubts: dict[str, str] = field(default_factory=dict)
    notebook: str | None = field(default=None, repr=False)  # the autograded .ipynb; None if nothing was graded
    repairs: tuple[str, ...] = ()  # sentences for the student and the instructor
    outcomes: tuple[CellOutcome, ...] = ()
    isolation: str = ""
    absent: tuple[str, ...] = ()  # the lesson's notebooks that weren't handed in
    traceback: str = field(default="", repr=False)  # of a GRADER_ERROR, for the instructor's log
