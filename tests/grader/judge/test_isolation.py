import ctypes
import os
import pickle
import subprocess
import sys
import sysconfig
import time
import uuid
import venv
import zipfile
from pathlib import Path

import pytest

from kernellab.errors import KernellabError
from kernellab_grader import doctor, sandbox
from kernellab_grader.judge import client
from kernellab_grader.sandbox import folders
from tests.grader.judge import guards
from tests.grader.judge.kit import grade, handed_in, job

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="isolation needs Linux")

CHECKOUT = Path(__file__).resolve().parents[3]
GRADE_FROM_STDIN = """
import pickle, sys
from kernellab_grader import judge
pickle.dump((judge.__file__, judge.grade(pickle.load(sys.stdin.buffer))), sys.stdout.buffer)
"""


def need(level):
    if reason := sandbox.obstacle(level):
        pytest.skip(f"{level} doesn't work here: {reason}")


def allowed(level):
    """Landlock confines signals from its sixth version on."""
    is_old = level == "landlock" and ctypes.CDLL(None).syscall(444, None, ctypes.c_long(0), ctypes.c_long(1)) < 6
    return guards.HARMLESS | ({"signal"} if is_old else set())


@pytest.fixture(scope="module", autouse=True)
def instructors_environment():
    client._close_idle()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERNELLAB_TEST_VARIABLE", "private")
        patch.delenv("KERNELLAB_ISOLATION", raising=False)
        yield


@pytest.mark.parametrize("level", ["bubblewrap", "landlock", "process"])
def test_guards(level, tmp_path):
    need(level)
    with guards.targets(tmp_path) as aims:
        aims["files"]["engine"] = str(CHECKOUT / "solutions/kernellab_engine/__init__.py")
        aims["files"]["built-in master"] = str(CHECKOUT / "solutions/03_convolution/03_convolution.py")
        result = grade(guards.MASTER, guards.submission(aims), isolation=level)
    notebook, runner = guards.what_worked(result)

    assert result.isolation == level
    assert not guards.running(aims["marker"] + "-stray")
    if level == "process":  # which shows that each attempt can succeed
        assert {"read engine", "write gradebook", "chmod gradebook", "tcp", "udp", "unix socket", "signal"} < notebook
        assert {"read classmate", "truncate gradebook", "create file", "import grader", "import golden"} < notebook
        assert "environment" not in notebook | runner
    else:
        assert (notebook, runner) == (allowed(level) | {"import golden"}, allowed(level))
        assert Path(aims["gradebook"]).read_text(encoding="utf-8") == "private"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """An environment with the wheel in it, which borrows the other libraries from this one."""
    from hatchling.builders.wheel import WheelBuilder

    folder = tmp_path_factory.mktemp("installed")
    (wheel,) = WheelBuilder(str(CHECKOUT)).build(directory=str(folder), versions=["standard"])
    venv.create(folder / "env", symlinks=True)
    (libraries,) = folder.glob("env/lib/python*/site-packages")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(libraries)
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
    return folder / "env", libraries


@pytest.mark.slow
@pytest.mark.parametrize("level", ["bubblewrap", "landlock"])
def test_guards_in_a_wheel_install_wherever_the_course_lies(level, installed):
    need(level)
    env, libraries = installed
    courses = {"around": env.parent, "same": env, "beside": env.parent / "course", "inside": env / "course"}
    courses["among the libraries"] = libraries / "course"
    with guards.targets(courses["among the libraries"]) as aims:
        for place, course in courses.items():
            course.mkdir(exist_ok=True)
            (course / "private.txt").write_text("private", encoding="utf-8")
            aims["files"][place] = str(course / "private.txt")
        for alias in ("lib", "lib64"):
            packages = env / alias / libraries.relative_to(env / "lib")
            aims["files"][f"{alias} master"] = str(packages / "kernellab_grader/masters/02_pooling/02_pooling.py")
            aims["files"][f"{alias} engine"] = str(packages / "kernellab_engine/__init__.py")
        assert Path(aims["files"]["lib master"]).is_file()
        private = (str(courses["among the libraries"]), str(env))
        work = job(guards.MASTER, guards.submission(aims), isolation=level, private_folders=private)
        run = subprocess.run(
            [env / "bin/python", "-P", "-c", GRADE_FROM_STDIN],
            input=pickle.dumps(work),
            stdout=subprocess.PIPE,
            check=True,
        )
    where, result = pickle.loads(run.stdout)
    assert Path(where).is_relative_to(env)
    assert guards.what_worked(result) == (allowed(level) | {"import golden"}, allowed(level))


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@pytest.mark.slow
def test_nothing_outlives_a_killed_coordinator(tmp_path):
    marker = f"kernellab-test-{uuid.uuid4().hex}"
    stray = (
        f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', 'import time; time.sleep(900)', {marker!r}])"
    )
    work = job(guards.MASTER, handed_in(guards.MASTER, probe=stray), isolation="process")
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", GRADE_FROM_STDIN], stdin=subprocess.PIPE, env=environment) as process:
        process.stdin.write(pickle.dumps(work))
        process.stdin.close()
        wait_for(lambda: guards.running(marker))
        process.kill()
    wait_for(lambda: not guards.running(marker) and not any(path.is_dir() for path in tmp_path.iterdir()))


def test_a_server_that_is_ending_is_not_cut_short_by_the_signal_to_end():
    script = (
        "import atexit, signal; from kernellab_grader.judge import server; "
        "atexit.register(signal.raise_signal, signal.SIGTERM); server.main()"
    )
    ended = subprocess.run([sys.executable, "-c", script], input=b"", capture_output=True)
    assert (ended.returncode, ended.stderr) == (0, b"")


def test_a_folder_is_measured_and_removed_however_it_was_left(tmp_path, monkeypatch):
    (outside := tmp_path / "outside").touch()
    os.truncate(outside, 100 << 20)
    (home := tmp_path / "home").mkdir()
    monkeypatch.chdir(home)
    Path("link").symlink_to(outside)
    for _ in range(1200):
        Path("d").mkdir()
        os.chdir("d")
    assert 1200 * 4096 <= folders.size(home) < 100 << 20
    home.chmod(0o500)
    folders.remove(home)
    assert list(tmp_path.iterdir()) == [outside]


def test_a_level_that_was_asked_for_is_never_replaced(monkeypatch):
    monkeypatch.setenv("PATH", "")
    sandbox.obstacle.cache_clear()
    try:
        assert sandbox.choose() != "bubblewrap"
        with pytest.raises(KernellabError, match="bwrap is not on PATH"):
            sandbox.choose("bubblewrap")
        assert "Not bubblewrap: bwrap is not on PATH" in doctor.findings()[0].detail
    finally:
        sandbox.obstacle.cache_clear()


def test_with_no_sandbox_nothing_is_graded_until_process_is_named(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(sandbox.choice, "obstacle", sandbox.obstacle.__wrapped__)
    with pytest.raises(KernellabError, match=r'it needs Linux.*c.Judge.isolation = "process"'):
        sandbox.choose("auto")
    assert not doctor.findings()[0].ok and "nothing can be graded" in doctor.findings()[0].detail
    assert sandbox.choose("process") == "process"
    monkeypatch.setenv("KERNELLAB_ISOLATION", "process")
    assert sandbox.choose("auto") == "process"


def test_doctor_says_when_nothing_is_isolated(monkeypatch):
    monkeypatch.setenv("KERNELLAB_ISOLATION", "process")
    (finding,) = doctor.findings()
    assert not finding.ok
    assert "NOT isolated" in finding.detail
