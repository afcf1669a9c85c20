"""A term as it comes: downloads twice and out of order, sheets, marks, changes, exports, and runs that are killed."""

import os
import shutil

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from kernellab_grader import sandbox
from kernellab_grader.records.store import Store
from tests.grader import tiny
from tests.grader.classroom import LINEAR, canvas_gradebook, write_tree

# What each student sent to Canvas, in order: automatic points, written answer, and days late.
SENT = {
    "101": [(1, "First", 0), (4, "First", 1), (4, "Second", 2)],
    "102": [(4, None, 0), (1, None, 1)],
}
DOWNLOADS = [{"101": 0, "102": 0}, {"101": 1, "102": 0}, {"101": 2, "102": 1}]
POLICY = {"due": "2027-03-05", "timezone": "Europe/Berlin", "late_penalty": 25, "lesson": LINEAR}
ROSTER = canvas_gradebook("01_linear (8)", students=[1])
FRESH = st.sampled_from([True, True, False])  # whether a command is given a fresh roster


class Killed(BaseException):
    """Nothing catches it, so nothing is committed on its way out."""


def test_the_same_downloads_give_the_same_grades_whatever_happens_between(room, new_room):
    class Term(RuleBasedStateMachine):
        """The model knows only which downloads have been given, and never in which order."""

        def __init__(self):
            super().__init__()
            self.room, self.given, self.extensions, self.mark = new_room(), set(), {}, None
            self.added_to = None  # the attempt of 102 that got an extra point
            self.canvas, self.typed = {}, set()  # the grades there, and the students whose grade a person entered
            self.used = []  # the roster from which the last upload was made
            self.written, self.is_killed = {}, False  # each student's score in the last file that had them
            self.room.run("export", roster=self.roster(is_fresh=True), **POLICY)

        def roster(self, is_fresh):
            cells = {int(student) - 100: [score] for student, score in self.canvas.items()}
            gradebook = canvas_gradebook("01_linear (8)", students=[1, 2], cells=cells)
            self.fresh = [self.room.file(gradebook)] if is_fresh else []
            return self.fresh

        def latest(self, student):
            return SENT[student][DOWNLOADS[max(self.given)][student]]

        def grade(self, number, is_fresh):
            files, times = {}, "id,time\n"
            for student, attempt in DOWNLOADS[number].items():
                points, written, days = SENT[student][attempt]
                work = self.room.right if points == 4 else self.room.wrong
                name = f"sample_{'LATE_' * bool(days)}{student}_{900 + attempt}_01_linear.ipynb"
                files[name] = work.replace(b"YOUR ANSWER HERE", (written or "YOUR ANSWER HERE").encode())
                times += f"{student},2027-03-0{5 + days} 12:00\n"
            self.room.grade(files, times=times, roster=self.roster(is_fresh) or self.used)

        @rule(number=st.sampled_from(range(len(DOWNLOADS))), is_fresh=FRESH)
        def download(self, number, is_fresh):
            self.grade(number, is_fresh)
            self.given.add(number)

        @rule(number=st.sampled_from(range(len(DOWNLOADS))), steps=st.integers(0, 24), then_export=st.booleans())
        def download_and_kill(self, number, steps, then_export):
            left = iter(range(steps))

            def or_die(step):
                def run(*arguments):
                    if next(left, None) is None:
                        raise Killed
                    return step(*arguments)

                return run

            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(Store, "commit", or_die(Store.commit))
                patch.setattr(os, "replace", or_die(os.replace))
                try:
                    self.grade(number, is_fresh=True)
                except Killed:
                    patch.undo()
                    self.is_killed = True
                    if then_export and self.given:
                        self.check_nothing_is_wrongly_final(number)
            self.download(number, is_fresh=True)

        def check_nothing_is_wrongly_final(self, number):
            self.room.export()
            without = self.expected()
            self.given.add(number)
            for student, score in self.room.finals().items():
                assert score in ("unfinished", without[student], self.expected()[student])

        @precondition(lambda self: self.given)
        @rule(student=st.sampled_from(sorted(SENT)), days=st.integers(0, 2), is_fresh=FRESH)
        def extend(self, student, days, is_fresh):
            self.room.export(extensions=f"login,days\ns{student[1:]},{days}\n", roster=self.roster(is_fresh))
            self.extensions[student] = days

        @precondition(lambda self: self.given)
        @rule(points=st.sampled_from([0, 1.5, 2]), is_fresh=FRESH)
        def mark_and_export(self, points, is_fresh):
            self.room.mark("101", points)
            self.mark = self.latest("101")[1], points
            self.room.export(roster=self.roster(is_fresh))

        @precondition(lambda self: self.given)
        @rule(is_fresh=FRESH)
        def add_a_point_or_take_it_back(self, is_fresh):
            self.room.run("adjust", "102", "--undo" if self.added_to else "--add=1", lesson=LINEAR, reason="Asked")
            self.added_to = None if self.added_to else self.latest("102")
            if self.roster(is_fresh):
                self.room.export(roster=self.fresh)

        @precondition(lambda self: self.given)
        @rule(is_fresh=FRESH)
        def grade_the_folder_of_copies(self, is_fresh):
            self.room.grade(roster=self.roster(is_fresh))

        @precondition(lambda self: self.room.on_canvas())
        @rule(typed=st.sampled_from([{}, {"101": "EX"}, {"102": "11.11"}]), is_fresh=FRESH)
        def import_and_change_a_grade_on_canvas(self, typed, is_fresh):
            self.canvas |= self.room.on_canvas() | typed
            self.typed |= typed.keys()
            self.room.export(roster=self.roster(is_fresh) or self.used)

        def expected(self):
            finals = {}
            for student in SENT:
                points, written, days = self.latest(student)
                if written and (self.mark is None or self.mark[0] != written):
                    finals[student] = "waits"
                else:
                    penalty = max(0, days - self.extensions.get(student, 0)) * 1.5
                    finals[student] = max(0, points + (self.mark[1] if written else 0) - penalty)
            if self.added_to:
                finals["102"] = finals["102"] + 1 if self.added_to == self.latest("102") else "waits"
            return finals

        @invariant()
        def grades_and_uploads_are_the_models(self):
            if self.given:
                assert self.room.finals() == self.expected()
                scores = {student: f"{2 * score:g}" for student, score in self.expected().items() if score != "waits"}
                lacking = {who: n for who, n in scores.items() if who not in self.typed and n != self.canvas.get(who)}
                if self.fresh and lacking:
                    for _ in range(len(SENT)):  # Each round is about one file that wasn't imported.
                        if "without the score that a file had" not in self.room.said:
                            break
                        assert self.is_killed or any(self.canvas.get(who) != self.written.get(who) for who in lacking)
                        self.canvas |= self.room.on_canvas() or {}
                        self.room.run("export", "--not-imported", roster=self.roster(is_fresh=True), lesson=LINEAR)
                    self.written |= lacking
                    assert self.room.on_canvas() == {who: n for who, n in lacking.items() if n != self.canvas.get(who)}
                    self.used = self.fresh
                else:
                    assert self.room.on_canvas() is None
                    assert not lacking or "fresh roster" in self.room.said

    run_state_machine_as_test(
        Term, settings=settings(max_examples=int(os.environ.get("KERNELLAB_TERMS", 8)), stateful_step_count=10)
    )


@pytest.mark.parametrize("step", ["01_linear.ipynb", "timestamp.txt", "entry"])
def test_the_copy_that_a_killed_run_left_is_no_attempt(room, monkeypatch, step):
    def replace_or_die(partial, path, replace=os.replace):
        if "submitted" in path.parts and path.name == step:
            raise Killed
        replace(partial, path)

    def die(*arguments):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(os, "replace", replace_or_die)
        patch.setattr(Store, "set_entry", die)
        room.grade({"a_101_11_x.ipynb": room.right}, times="id,time\n101,2027-03-05 12:00\n")
    room.grade({"a_101_12_x.ipynb": room.wrong})
    assert room.finals() == {"101": 1}


@pytest.fixture
def graded(room):
    room.grade({"a_101_11_01_linear.ipynb": room.right}, roster=ROSTER)
    assert room.on_canvas() == {"101": "8"}
    return room


@pytest.mark.parametrize("command", ["grade", "export"])
@pytest.mark.parametrize(
    "lost", [".kernellab", ".kernellab/secret", ".kernellab/records.db", "gradebook.db", "policy.toml"]
)
def test_a_course_that_has_lost_a_file_stops_and_leaves_no_upload(graded, lost, command):
    path = graded.root / lost
    path.rename(graded.root.parent / "backup")
    assert f"{path}" in graded.refusal(command) and "Restore it" in graded.said
    assert not list(graded.out.glob("canvas/*"))
    assert graded.refusal(command) and (not path.exists() or [each.name for each in path.iterdir()] == ["lock"])

    shutil.rmtree(path, ignore_errors=True)
    (graded.root.parent / "backup").rename(path)
    graded.run(command, roster=ROSTER)
    assert graded.on_canvas() == {"101": "8"}


@pytest.mark.parametrize("lost", [".kernellab/records.db", "gradebook.db"])
def test_with_no_backup_an_empty_file_starts_again(graded, lost):
    (graded.root / lost).write_bytes(b"")
    graded.grade()
    assert graded.finals() == {"101": 4}


def test_no_command_makes_a_new_secret_for_a_course_that_has_grades(graded):
    graded.course.secret_file.unlink()
    assert "Restore it" in graded.refusal("gradescope", LINEAR, "autograder.zip")


def test_damaged_records_are_named(graded):
    graded.course.records_file.write_bytes(b"not a database" * 100)
    assert "records.db: file is not a database" in graded.refusal("export")


def test_nothing_is_graded_without_a_sandbox_until_process_is_named(room, monkeypatch):
    monkeypatch.setattr(sandbox.choice, "obstacle", lambda level: None if level == "process" else "it is broken")
    download = write_tree(room.root.parent / "download", {"a/01_linear/01_linear.ipynb": room.right})
    assert "no sandbox works" in room.refusal("grade", download)
    assert not (room.root / "autograded").exists()
    tiny.edit(room.root / "nbgrader_config.py", "    c.CourseD", '    c.Judge.isolation = "process"\n    c.CourseD')
    room.grade(download)
    assert room.finals() == {"a": 4} and "NOT isolated" in room.said
