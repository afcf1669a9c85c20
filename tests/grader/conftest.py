import shutil

import pytest

from kernellab_grader import judge
from tests.grader import classroom, tiny


@pytest.fixture
def course(tmp_path):
    return tiny.make_course(tmp_path)


@pytest.fixture(scope="session")
def new_room(tmp_path_factory):
    original = tmp_path_factory.mktemp("classroom")
    notebooks = classroom.notebooks_of(classroom.make_course(original))

    def copy():
        return classroom.Classroom(
            shutil.copytree(original, tmp_path_factory.mktemp("room"), dirs_exist_ok=True), notebooks
        )

    return copy


@pytest.fixture
def room(new_room, monkeypatch):
    monkeypatch.setattr(judge, "grade", classroom.grade_once)
    return new_room()
