import pytest

from kernellab import exercises
from tests.grader.tiny import make_course


@pytest.fixture
def course(tmp_path, monkeypatch):
    monkeypatch.setattr(exercises, "_loaded", {})
    return make_course(tmp_path)
