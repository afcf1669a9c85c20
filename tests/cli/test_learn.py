import re
import subprocess
import time
import zipfile

import psutil
import pytest
from click.testing import CliRunner
from hatchling.builders.wheel import WheelBuilder

from kernellab.cli import learn, main
from kernellab_grader.course import files
from tests.grader.tiny import BIN, NOT_ACTIVATED


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_only_what_is_missing_is_copied(tmp_path):
    handed_out = ["one/one.ipynb", "one/data/digits.csv", "two/a.ipynb", "two/b.ipynb", "two/link.txt"]
    for name in [*handed_out, "one/.ipynb_checkpoints/one-checkpoint.ipynb"]:
        files.write(tmp_path / "handouts" / name, "blank")
    own = {"one/one.ipynb": b"my answers", "two/b.ipynb": b"", "notes.txt": b"mine"}
    for name, data in own.items():
        files.write(tmp_path / "mine" / name, data)
    (tmp_path / "mine/two/link.txt").symlink_to(tmp_path / "unplugged")

    added = learn.copy_missing(tmp_path / "handouts", tmp_path / "mine")
    assert [path.as_posix() for path in added] == ["one/data/digits.csv", "two/a.ipynb"]
    assert contents(tmp_path / "mine") == own | {"one/data/digits.csv": b"blank", "two/a.ipynb": b"blank"}
    assert (tmp_path / "mine/two/link.txt").is_symlink()
    assert learn.copy_missing(tmp_path / "handouts", tmp_path / "mine") == []


def test_the_wheel_carries_the_handouts(tmp_path):
    (wheel,) = WheelBuilder(str(learn.HANDOUTS.parent)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    script = "from kernellab.cli.learn import *; print(HANDOUTS); copy_missing(HANDOUTS, Path('../installed'))"
    folder = subprocess.check_output([BIN / "python", "-c", script], cwd=tmp_path / "site", text=True)
    learn.copy_missing(learn.HANDOUTS, tmp_path / "checkout")
    assert folder.strip().endswith("site/kernellab/handouts")
    assert contents(tmp_path / "installed") == contents(tmp_path / "checkout") != {}


def test_a_file_is_no_folder(tmp_path):
    files.write(tmp_path / "work.ipynb", "mine")
    result = CliRunner().invoke(main, ["learn", str(tmp_path / "work.ipynb")])
    assert result.exit_code == 2 and "is a file" in result.output


@pytest.mark.slow
@pytest.mark.browser
def test_it_opens_the_first_lesson_in_jupyterlab(page, tmp_path):
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.news_url=", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    folder, log = tmp_path / "my lessons", tmp_path / "log"
    with log.open("wb") as output:
        command, env = [BIN / "kernellab", "learn", folder, "--", *options], NOT_ACTIVATED | {"HOME": str(tmp_path)}
        server = psutil.Popen(command, env=env, stdout=output, stderr=subprocess.STDOUT)
    try:
        while not (address := re.search(r"http://127\S+token=\w+\n", log.read_text())):
            assert server.poll() is None, log.read_text()
            time.sleep(0.2)
        page.goto(address[0].strip())
        page.get_by_role("heading", name="ReLU and the linear layer").wait_for()
        page.get_by_text("| Idle").wait_for()
        page.screenshot(path=tmp_path / "lab.png")
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()
        server.wait()
    copied = contents(folder)
    assert "09_cuda/09_cuda.ipynb" in copied and b"BEGIN SOLUTION" not in b"".join(copied.values())
