import pytest

from kernellab_grader.notebooks.install_cell import install_cell
from kernellab_grader.notebooks.master import Role
from tests.grader.judge.kit import code, handed_in
from tests.grader.judge.test_matching import MASTER, WORK, repair

SOURCE = install_cell("it's", "https://example.org/a%20(1).zip?x='1';y=\"#2").source


def own_cells(source):
    parts, notes = repair([code(source), *handed_in(MASTER, **WORK)])
    assert notes == ""
    return [part.source for part in parts if part.role is Role.OWN]


@pytest.mark.parametrize("source", [SOURCE, SOURCE.replace("    import sys\n", "    import os, sys\n")])
def test_the_judge_neither_runs_nor_shows_any_version_of_it(source):
    assert own_cells(source) == []


@pytest.mark.parametrize("source", [f"{SOURCE}\nTILE = 8", SOURCE.replace("\n_install(", "\nTILE = 8\n_install(")])
def test_code_that_a_student_adds_to_it_is_kept(source):
    assert own_cells(source) == [source]


def test_it_does_nothing_where_kernellab_is_installed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(SOURCE, {})
    assert capsys.readouterr() == ("", "") and list(tmp_path.iterdir()) == []


def test_a_jupyter_with_no_kernellab_is_named_and_left_alone(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(RuntimeError, match="has no kernellab"):
        exec(SOURCE, {})
