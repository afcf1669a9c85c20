import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbformat import from_dict
from nbgrader.utils import compute_checksum

from kernellab_grader.notebooks import reading
from kernellab_grader.notebooks.master import Role, read_master
from kernellab_grader.notebooks.matching import FOUND_ELSEWHERE, NOT_FOUND, WrongNotebookError, rebuild
from kernellab_grader.notebooks.order import running_order
from tests.grader.judge.kit import answer, check, code, find, handed_in, notebook, setup, text, written

MASTER = [
    text("# A lesson"),
    setup("import math"),
    code("table = [1, 2, 3]\ntable", tags=["demo"]),
    answer("double"),
    check("test_double", "assert double(2) == 4", visible="assert double(1) == 2"),
    answer("halve"),
    text("Why?"),
    written("why"),
    text("How?"),
    written("how"),
    check("test_halve", "assert halve(2) == 1", visible="assert halve(0) == 0"),
]
WORK = {
    "double": "def double(x):\n    return 2 * x",
    "halve": "def halve(x):\n    return x / 2",
    "why": "Because.",
    "how": "Like so.",
}


def repair(cells):
    notes = []
    parts = rebuild(read_master(notebook(MASTER)), reading.read(notebook(cells), notes), notes)
    return parts, " ".join(notes)


def answers(parts):
    return {part.master.grade_id: part.source for part in parts if part.role is Role.ANSWER}


def runs(parts):
    return [part.source for part in running_order(parts) if part.role is not Role.TEST]


def stripped(cells):
    return [{**cell, "metadata": {}} for cell in cells]


@pytest.fixture
def cells():
    return handed_in(MASTER, **WORK)


def test_a_clean_notebook_needs_no_repair_and_skips_demonstrations(cells):
    parts, notes = repair(cells)
    assert (answers(parts), notes) == (WORK, "")
    assert runs(parts) == ["import math", WORK["double"], WORK["halve"]]


@pytest.mark.parametrize("damage", [list, stripped])
def test_an_untouched_notebook_is_unanswered(damage):
    parts, _ = repair(damage(handed_in(MASTER)))
    assert [part.master.grade_id for part in parts if part.is_blank] == list(WORK)
    assert len(parts) == len(MASTER)


@settings(max_examples=40)
@given(st.permutations(range(len(MASTER))), st.sets(st.sampled_from([0, 1, 2, 4, 6, 8, 10])), st.integers(0, 10))
def test_cells_moved_deleted_or_copied_change_nothing(order, deleted, copied):
    cells = handed_in(MASTER, **WORK)
    parts, _ = repair([cells[index] for index in [*order, copied] if index not in deleted])
    assert answers(parts) == WORK
    assert [part.source for part in parts if part.master] == [cell["source"] for cell in cells]


def test_each_repair_is_named(cells):
    find(cells, "test_halve")["source"] = "1"
    cells.remove(find(cells, "setup"))
    cells += [cells.pop(cells.index(find(cells, "double"))), find(cells, "test_double")]
    _, notes = repair(cells)
    for note in ("Missing cells were restored: 'setup'", "Changed cells were restored: 'test_halve'", "moved"):
        assert note in notes
    assert "counted once: 'test_double'" in notes


@pytest.mark.parametrize(("points", "is_blamed"), [(1, False), (2, True), ("many", True), ({}, True)])
def test_a_student_is_not_blamed_for_a_test_that_was_mended_since(cells, points, is_blamed):
    released = find(cells, "test_halve")
    released["source"] = "assert halve(1) == 0"
    released["metadata"]["nbgrader"] |= {"checksum": compute_checksum(from_dict(released)), "points": points}
    parts, notes = repair(cells)
    assert ("Changed cells" in notes) == is_blamed
    assert any(part.role is Role.OWN for part in parts) == is_blamed


@pytest.mark.parametrize("position", [3, 4])
def test_a_blank_copy_never_replaces_the_answer(cells, position):
    cells.insert(position, find(handed_in(MASTER), "double"))
    parts, notes = repair(cells)
    assert runs(parts) == ["import math", WORK["double"], WORK["halve"]]
    assert "'double' was copied" in notes


def test_of_two_finished_copies_the_last_counts(cells):
    first_try = copy.deepcopy(find(cells, "double")) | {"source": "def double(x):\n    return x"}
    parts, _ = repair([*cells[4:], first_try, *cells[:4]])
    assert [source for source in runs(parts) if "def double" in source][-1] == WORK["double"]


def test_without_metadata_answers_are_found_by_name_and_by_place(cells):
    play = code("def double(x):\n    return 0")
    parts, notes = repair(stripped([*cells, play]))
    assert answers(parts) == WORK
    assert runs(parts) == ["import math", WORK["double"], WORK["halve"]]
    assert "lost their metadata" in notes


def test_all_answers_in_one_cell_of_ones_own():
    both = f"{WORK['double']}\n{WORK['halve']}"
    parts, notes = repair([*handed_in(MASTER), code(both)])
    assert runs(parts) == ["import math", both, both]
    assert "found in another cell" in notes


def test_an_answer_that_became_text_is_run(cells):
    find(cells, "double")["cell_type"] = "markdown"
    parts, notes = repair(cells)
    assert WORK["double"] in runs(parts)
    assert "run as code" in notes


def test_a_written_answer_beside_its_cell_is_found():
    cells = handed_in(MASTER)
    cells.insert(8, text("Down here."))
    parts, _ = repair(cells)
    assert (answers(parts)["why"], answers(parts)["how"]) == ("Down here.", "YOUR ANSWER HERE")


@pytest.mark.parametrize(
    ("cell", "position"),
    [
        (code("It doubles, so it's linear."), 8),
        (code("# It doubles, so it's linear."), 8),
        (code("# It doubles, so it's linear.\ndouble(3)"), 8),
        (code('print("It doubles, so it\'s linear.")'), 11),
        (code('"""It doubles, so it\'s linear."""'), 11),
        (text("It doubles, so it's linear."), 11),
    ],
)
@pytest.mark.parametrize("damage", [list, stripped])
def test_words_typed_elsewhere_are_shown_in_a_blank_written_answer(cell, position, damage):
    cells = handed_in(MASTER, how="Like so.")
    cells.insert(position, cell)
    parts, _ = repair(damage(cells))
    assert answers(parts)["why"] == f"{FOUND_ELSEWHERE}\n\nIt doubles, so it's linear."
    assert [part.master.grade_id for part in parts if part.doubt] == ["why"]


@pytest.mark.parametrize(
    ("cell", "position"),
    [
        (code("double(3)"), 8),
        (code("# print(double(3))"), 8),
        (code("def broken(x)\n    return x"), 8),
        (code("%pip install torch"), 11),
        (code("# try it on a large number\ndouble(300)"), 11),
        (text("Name: sample-01"), 0),
    ],
)
def test_code_and_a_name_are_no_written_answer(cell, position):
    cells = handed_in(MASTER)
    cells.insert(position, cell)
    assert [part.master.grade_id for part in repair(cells)[0] if part.is_blank] == list(WORK)


def test_what_the_instructor_has_mended_since_is_not_the_students_work():
    passage = "That is the end of the lesson, and the next one is about {}."
    cells = handed_in([*MASTER, text(passage.format("polling"))], double='def double(x):\n    "Old words."')
    stub = find(cells, "double")
    stub["metadata"]["nbgrader"]["checksum"] = compute_checksum(from_dict(stub))
    master = read_master(notebook([*MASTER, text(passage.format("pooling"))]))
    parts = rebuild(master, reading.read(notebook(cells), []), [])
    assert [part.master.grade_id for part in parts if part.is_blank] == list(WORK)


def test_a_lost_written_answer_waits_for_a_person(cells):
    cells.remove(find(cells, "why"))
    parts, notes = repair(cells)
    assert answers(parts)["why"] == NOT_FOUND
    assert not any(part.is_blank for part in parts)
    assert "a person must look" in notes


def test_an_import_added_to_the_set_up_cell_still_runs(cells):
    find(cells, "setup")["source"] += "\nimport cmath"
    assert runs(repair(cells)[0])[:2] == ["import math", "import math\nimport cmath"]


def test_what_an_answer_needs_runs_before_it_wherever_it_lies():
    helper, double = "def two():\n    return table[1]", "def double(x):\n    return two() * x"
    parts, _ = repair([*handed_in(MASTER, double=double), code(helper)])
    assert runs(parts)[1:4] == ["table = [1, 2, 3]\ntable", helper, double]


def test_another_lessons_notebook_is_no_zero():
    with pytest.raises(WrongNotebookError):
        repair([setup("import math"), code("def relu(x):\n    return x", "relu", solution=True)])


def test_the_repaired_notebook_holds_no_solution_and_no_hidden_test():
    parts, _ = repair(handed_in(MASTER)[:5])
    everything = "\n".join(part.source for part in parts)
    assert not any(secret in everything for secret in ("master's own", "model answer", "double(2)", "halve(2)"))
