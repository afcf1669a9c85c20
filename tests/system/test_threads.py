import os
import subprocess
import sys

import pytest

from kernellab.system.threads import available_threads


@pytest.mark.parametrize(
    ("membership", "files", "threads"),
    [
        ("0::/hub/user", {"hub/user/cpu.max": "max 100000"}, 64),
        ("0::/hub/user", {"hub/user/cpu.max": "250000 100000"}, 2),
        ("0::/hub/user", {"hub/user/cpu.max": "800000 100000", "hub/cpu.max": "400000 100000"}, 4),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        (
            "3:cpu,cpuacct:/pod",
            {"cpu,cpuacct/cpu.cfs_quota_us": "300000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            3,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_threads_follow_the_cpu_quota(tmp_path, monkeypatch, membership, files, threads):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("CPU_LIMIT", raising=False)
    for name, text in {"proc/self/cgroup": membership, **{f"sys/fs/cgroup/{k}": v for k, v in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n", encoding="utf-8")
    assert available_threads(tmp_path) == threads
    monkeypatch.setenv("CPU_LIMIT", "1.5")
    assert available_threads(tmp_path) == 1


@pytest.mark.parametrize("before", ["", "import numba", "import numba; numba.get_num_threads()"])
def test_importing_kernellab_caps_numba_and_blas(before):
    code = f"""{before}
import kernellab, numba, threadpoolctl
assert numba.njit(lambda: 7)() == 7
blas = [pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
print(numba.get_num_threads(), max(blas, default=1))
"""
    env = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")} | {"CPU_LIMIT": "1"}
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True) == "1 1\n"
