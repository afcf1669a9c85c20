"""One student's files, opened as far as the limits allow, and the notebooks among them."""

import hashlib
import re
from dataclasses import dataclass

from kernellab_grader.lms.files import MAX_INNER_ZIP_BYTES, MAX_NOTEBOOK_BYTES, MIB, Refusal, list_zip
from kernellab_grader.lms.platform import CHECKPOINTS, Sent
from kernellab_grader.lms.recognition import Lessons, Likeness
from kernellab_grader.records.status import Status
from kernellab_grader.records.wording import some

MAX_OPENED_FILES = 50  # notebooks and zips in one submission
MAX_OPENED_BYTES = 300 * MIB

# Browsers and mail programs add these to a notebook's name.
_DISGUISED = re.compile(r".*\.ipynb\b.*\.(txt|json)|.*\.json", re.IGNORECASE)
_COPY = re.compile(r" ?(?:\((\d{1,3})\)|-(\d{1,3}))(?=\.ipynb$)")


@dataclass(frozen=True)
class Candidate:
    """A notebook, or a file that might have held one but was refused."""

    sent: Sent
    likeness: Likeness
    digest: str = ""
    problem: Status | None = None
    reason: str = ""

    @property
    def is_checkpoint(self) -> bool:
        return bool(re.search(r"-checkpoint\W*\d*\W*\.ipynb$", self.sent.filename))

    @property
    def shown(self) -> str:
        state = " (refused)" if self.problem else "" if self.likeness.is_whole else " (damaged)"
        archives = [part for part in self.sent.file.folders[1:] if part.lower().endswith(".zip")]
        return "/".join([*archives, self.sent.filename]) + state

    def rank(self, lesson: str, lessons: Lessons, is_uploaded: bool) -> tuple[object, ...]:
        """Among the files of one submission, the greatest is graded. File dates play no part."""
        copy = _COPY.search(self.sent.filename)
        is_named_right = self.sent.filename == f"{self.likeness.notebooks.get(lesson)}.ipynb"
        return (
            self.likeness.resembles(lesson),
            not lessons.is_untouched(self.likeness, lesson),
            self.likeness.is_whole,
            not self.is_checkpoint,
            self.sent.number,
            self.problem is not None,  # its reason says more than a broken file's
            not is_uploaded and is_named_right,  # what nbgrader would grade
            int(copy[1] or copy[2]) if copy else 0,
            is_named_right,
            -len(self.sent.file.parts),
            self.sent.file.parts,
        )

    def supersedes(self, other: "Candidate") -> bool:
        """Whether the other is surely not the one meant: an autosave, or an earlier upload of the same file."""
        is_same_file = _COPY.sub("", self.sent.filename) == _COPY.sub("", other.sent.filename)
        return (other.is_checkpoint and not self.is_checkpoint) or (
            is_same_file and other.sent.number < self.sent.number
        )


def rivals_of(best: Candidate, candidates: list[Candidate], lesson: str, lessons: Lessons) -> list[Candidate]:
    """The others that could be the student's work on this lesson."""
    return [
        other
        for other in candidates
        if other.digest != best.digest
        and (other.problem or other.likeness.resembles(lesson) or not best.likeness.resembles(lesson))
        and not lessons.is_untouched(other.likeness, lesson)
    ]


def examine(files: list[Sent], lessons: Lessons, encoding: str | None) -> tuple[list[Candidate], list[Sent]]:
    """The candidates among the files of one submission, and the rest."""
    candidates, others = [], []
    queue, opened, opened_bytes = list(files), 0, 0
    for sent in queue:  # grows as zips are opened, so that outer files come first
        file = sent.file
        is_zip = file.has_suffix(".zip")
        if CHECKPOINTS in file.parts or not (is_zip or _may_be_notebook(sent)):
            others.append(sent)
            continue
        try:
            opened += 1
            if file.size <= (MAX_INNER_ZIP_BYTES if is_zip else MAX_NOTEBOOK_BYTES):
                opened_bytes += file.size
            if opened > MAX_OPENED_FILES or opened_bytes > MAX_OPENED_BYTES:
                limits = f"{MAX_OPENED_FILES} notebooks and zips, or {MAX_OPENED_BYTES // MIB} MiB of them"
                raise Refusal(Status.TOO_LARGE, f"The submission holds more than {limits}.")
            if is_zip:
                queue.extend(map(sent.holding, list_zip(file, encoding, notices=[])))
            elif candidate := _as_candidate(sent, lessons):
                candidates.append(candidate)
            else:
                others.append(sent)
        except Refusal as refusal:
            likeness = lessons.compare(b"", sent.filename)
            candidates.append(Candidate(sent, likeness, problem=refusal.status, reason=str(refusal)))
            if opened > MAX_OPENED_FILES:
                break
    return candidates, others


def why_no_notebook(others: list[Sent]) -> str:
    files = [sent for sent in others if sent.file.kind != "folder" and not sent.is_timestamp]
    reason = "No notebook was handed in"
    if names := [sent.filename for sent in files if CHECKPOINTS not in sent.file.parts]:
        reason += f", only {some(names, 4)}"
    if any(CHECKPOINTS in sent.file.parts for sent in files):
        reason += f". There is an autosave in {CHECKPOINTS}, which is never graded"
    if any(sent.file.kind == "link" for sent in files):
        reason += ". Links are never followed"
    return f"{reason}."


def _may_be_notebook(sent: Sent) -> bool:
    if sent.file.has_suffix(".ipynb"):
        return True
    disguised = "." not in sent.filename or _DISGUISED.fullmatch(sent.filename)
    return bool(disguised) and sent.file.kind == "file" and sent.file.size <= MAX_NOTEBOOK_BYTES


def _as_candidate(sent: Sent, lessons: Lessons) -> Candidate | None:
    data = sent.file.read()
    likeness = lessons.compare(data, sent.filename)
    if not (sent.file.has_suffix(".ipynb") or likeness.is_whole):
        return None
    return Candidate(sent, likeness, hashlib.sha256(data).hexdigest())
