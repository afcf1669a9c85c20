from click.testing import CliRunner

from kernellab.cli import can_teach, installed_commands, main


def test_help_lists_every_command():
    output = CliRunner().invoke(main, ["--help"]).output
    assert {"init", "grade", "diff", "bench", "doctor"} <= set(installed_commands())
    assert all(f"  {name} " in output for name in installed_commands())


def test_a_command_whose_extra_is_missing_names_it(monkeypatch):
    monkeypatch.setattr("kernellab.errors._requirements", lambda extra: ["click>=8", "not-installed>=1"])
    monkeypatch.setattr("kernellab.cli.can_teach", can_teach.__wrapped__)
    assert "Needs the extra 'teach'" in CliRunner().invoke(main, ["--help"]).output
    for arguments, extra in [(["grade", "work.zip", "--jobs", "2"], "teach"), (["learn"], "lab")]:
        result = CliRunner().invoke(main, arguments)
        assert result.exit_code == 2 and result.output.endswith(f"pip install '.[{extra}]'\n")


def test_a_mistake_gets_one_line():
    result = CliRunner().invoke(main, ["grde"])
    assert (result.exit_code, result.output.count("\n")) == (2, 1)


def test_doctor_tries_the_runner_the_data_and_the_sandbox():
    output = CliRunner().invoke(main, ["doctor"]).output
    assert "ok      runner" in output
    assert "ok      data" in output
    assert any(level in output.lower() for level in ("bubblewrap", "landlock", "process"))
