import pytest


@pytest.fixture
def graded(room):
    """s01 and s02 wrote the same, s03 something else, and s04 nothing. Each has 4 automatic points."""
    room.other = room.written.replace(b"This sample", b"Another")
    work = {"s01": room.written, "s02": room.written, "s03": room.other, "s04": room.right}
    room.grade({f"{student}/01_linear/01_linear.ipynb": notebook for student, notebook in work.items()})
    return room
