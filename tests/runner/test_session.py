"""Whatever a kernel does, the process that called it carries on."""

import _thread
import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import closing

import numba
import numpy as np
import psutil
import pytest
from numba import njit

from kernellab import runner
from kernellab.runner import Kernel, KernelError, Limits, Session, pack
from tests.runner.bank import right, unsafe
from tests.runner.bank.entries import arguments
from tests.runner.misbehaving import misbehave, spin


@pytest.fixture
def configure():
    yield runner.configure
    runner.configure()


def wait_until_gone(pid):
    for _ in range(600):
        if not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
            return
        time.sleep(0.1)
    pytest.fail(f"process {pid} is still running")


def test_a_crash_keeps_what_was_printed_and_costs_one_call():
    with Session(misbehave, rules=False) as session:
        outcome = session.call(["segfault"])
        assert (outcome.fault.slug, outcome.printed) == ("crash", "about to segfault\n")
        assert "SIGSEGV" in outcome.fault.message
        assert session.call(["nothing"]).value != os.getpid()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "slug", "says"), [("exit", "crash", "exit code 3"), ("sleep", "hang", "waiting for 2 s")]
)
def test_an_exit_and_a_sleep_are_faults(how, slug, says):
    with Session(misbehave, rules=False) as session:
        fault = session.call([how], cpu_seconds=0.2).fault
    assert fault.slug == slug and says in fault.message


def test_an_endless_loop_is_stopped_and_located():
    with Session(spin) as session:
        assert session.call([0], cpu_seconds=1).value == 0
        fault = session.call([1], cpu_seconds=1).fault
    assert fault.slug == "hang"
    assert fault.source in ("while count > 0:", "count = count % 7 + 1")


def test_compiling_is_not_charged_to_the_call():
    with Session(right.strided_view) as session:
        assert session.call(arguments(), cpu_seconds=0.4).fault is None


def test_a_request_for_far_too_much_memory_is_a_fault():
    @njit
    def greedy(x):
        return np.zeros(x.size * 10**12)

    with Session(greedy) as session:
        assert "memory" in session.call([np.ones(3)]).fault.message


@pytest.mark.slow
def test_memory_is_capped(configure):
    configure(limits=Limits(memory_bytes=1 << 30))
    with Session(misbehave, rules=False) as session:
        assert "more than 1 GiB" in session.call(["hoard"]).fault.message


def test_a_flood_of_prints_is_cut_and_each_call_starts_afresh():
    @njit
    def chatty(lines):
        for line in range(lines):
            print("line", line)
        return np.empty(1)[:0]

    with Session(chatty) as session:
        outcome = session.call([100_000])
        assert outcome.fault is None
        assert outcome.printed.startswith("line 0\nline 1\n") and "cut" in outcome.printed
        assert len(outcome.printed) < 4100
        assert session.call([1]).printed == "line 0\n"


def test_the_standard_streams_do_not_reach_the_conversation():
    def noisy():
        os.write(1, b"\xff" * 200_000)
        os.write(2, b"\xff" * 200_000)
        return sys.stdin.read()

    assert pack(noisy)() == ""


def test_the_interrupt_button_stops_the_call_and_the_child():
    with Session(misbehave, rules=False) as session:
        pid = session.call(["nothing"]).value
        threading.Timer(0.5, _thread.interrupt_main).start()
        with pytest.raises(KeyboardInterrupt):
            session.call(["spin"], checked=False, cpu_seconds=60)
    wait_until_gone(pid)


@pytest.mark.slow
def test_a_busy_child_ends_when_its_parent_is_killed():
    script = (
        "import os, threading; from kernellab.runner import pack; from tests.runner.misbehaving import misbehave\n"
        "kernel = pack(misbehave); print(kernel('compile'), flush=True)\n"
        "threading.Timer(1, os._exit, [0]).start(); kernel('spin')"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    wait_until_gone(int(printed.split()[-1]))


def test_one_session_leaves_nothing_for_the_next():
    def vandal():
        before = np.pi
        np.pi = 3
        return before

    with Session(vandal, rules=False) as first:
        assert [first.call([]).value for _ in range(2)] == [np.pi, 3]
    with Session(vandal, rules=False) as second:
        assert second.call([]).value == np.pi


def test_a_kernel_is_plain_data_and_keeps_its_child(capsys):
    kernel = pack(misbehave)
    assert pack(kernel) is kernel
    assert kernel("nothing") == kernel(how="nothing")
    assert capsys.readouterr().out == "about to nothing\n" * 2
    assert pickle.loads(pickle.dumps(kernel)) == kernel
    kernel.close()


def test_a_kernel_that_is_garbage_frees_its_child():
    wait_until_gone(pack(lambda: os.getpid())())


@pytest.mark.parametrize(
    ("kernel", "says"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: {1}, "isn't plain data"),
        (lambda lock=threading.Lock(): lock, "can't be sent"),  # noqa: B008
        (Kernel("junk", b"junk"), "isn't a packed function"),
    ],
)
def test_a_direct_call_raises_its_fault(kernel, says):
    with closing(pack(kernel)) as packed, pytest.raises(KernelError, match=says) as caught:
        packed()
    assert caught.value.fault.slug == "exception"


def test_your_own_kernel_can_be_unpacked():
    assert runner.unpack(pack(lambda x: x + 1))(1) == 2
    with pytest.raises(KernelError, match="not a function"):
        runner.unpack(pack(None))


def test_the_child_never_loads_the_answers():
    loaded = pack(lambda: list(sys.modules))()
    assert not {"kernellab.golden", "kernellab.exercises", "kernellab.checker"} & set(loaded)


def test_views_can_be_allowed_and_are_reported():
    with Session(unsafe.returns_a_view, views=True) as session:
        outcome = session.call(arguments())
    assert outcome.fault is None and outcome.aliases


def test_a_finding_does_not_outlast_its_call():
    x, weight, bias = arguments()
    with Session(unsafe.prange_over_the_sum) as session:
        for _ in range(3):
            assert session.call((x, weight, bias)).fault.slug == "race"
            assert session.call((x[:, :1], weight[:, :1], bias)).fault is None
        assert session.parallel


@pytest.mark.slow
def test_without_fork_and_with_one_thread_the_verdicts_are_the_same():
    env = {"KERNELLAB_NO_FORK": "1", "NUMBA_NUM_THREADS": "1"}
    with Session(unsafe.chunks_by_thread_overlap, env=env) as session:
        assert session.call(arguments()).fault.slug == "race"
    with Session(lambda: numba.get_num_threads(), rules=False, env=env) as session:
        assert session.call([], checked=False).value == 1
    with Session(misbehave, rules=False, env=env) as session:
        assert "SIGSEGV" in session.call(["segfault"]).fault.message


@pytest.mark.slow
def test_a_hook_wraps_the_command(configure):
    configure(wrap=lambda command: ["env", "WRAPPED=yes", *command])
    assert pack(lambda: os.getenv("WRAPPED"))() == "yes"


def test_a_kernel_from_an_installed_package_is_checked_too(tmp_path, monkeypatch):
    (folder := tmp_path / "site-packages").mkdir()
    text = "from numba import njit\n@njit\ndef past_the_end(x):\n    return x[x.size]\n"
    (folder / "installed_kernels.py").write_text(text, encoding="utf-8")
    monkeypatch.syspath_prepend(folder)
    from installed_kernels import past_the_end

    with Session(past_the_end, env={"PYTHONPATH": str(folder)}) as session:
        assert session.call([np.ones(3)]).fault.slug == "out-of-bounds"


def counter():
    calls = []

    def count():
        calls.append(None)
        return os.getpid(), len(calls)

    return runner.pack(count)


def test_kernels_that_share_a_child_each_keep_their_own_state():
    first, second = counter(), runner.pack(lambda: os.getpid())
    with Session(first, rules=False) as session:
        pid, _ = session.call((), checked=False).value
        session.switch(second)
        assert session.call((), checked=False).value == pid
        session.switch(first)
        assert session.call((), checked=False).value == (pid, 2)


@pytest.mark.skipif(sys.platform != "linux", reason="only a forked child is kept")
def test_only_a_session_that_asks_takes_over_the_last_child_and_only_when_brief():
    def counts(*fresh):
        kernel, seen = counter(), []
        for each in fresh:
            with Session(kernel, rules=False, fresh=each) as session:
                seen.append(session.call((), checked=False).value[1])
        return seen

    assert counts(True, False) == [1, 1]
    runner.configure(brief=True)
    try:
        assert counts(True, False, False, True) == [1, 2, 3, 1]
    finally:
        runner.configure()


def test_a_child_that_cannot_start_is_not_the_kernels_fault(configure):
    configure(wrap=lambda _: [sys.executable, "-c", "raise SystemExit('no sandbox here')"])
    with pytest.raises(RuntimeError, match="no sandbox here"):
        Session(spin).call([0])


def test_a_stub_is_told_with_its_line_and_no_child():
    @njit
    def stub(x):
        """Not written."""
        raise NotImplementedError()

    with Session(stub) as session:
        fault = session.call((1,)).fault
        assert (fault.slug, fault.source, session.pid) == ("not-implemented", "raise NotImplementedError()", None)
