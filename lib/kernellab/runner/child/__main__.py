"""The server: loads Numba once, then gives each session a worker that no student's code has touched."""

import gc
import os
import sys
import warnings

from kernellab.runner.checks import threads

# Only Linux can fork safely after NumPy has loaded. Elsewhere the parent keeps a spare server instead.
FORKS = sys.platform == "linux" and not os.environ.get("KERNELLAB_NO_FORK")


def main() -> None:
    # The pipes move to private descriptors, where nothing that a kernel prints or reads can get at them.
    requests = os.fdopen(os.dup(0), "rb", buffering=0)
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    warnings.simplefilter("ignore")
    os.environ.pop("NUMBA_DISABLE_JIT", None)
    os.environ.pop("NUMBA_BOUNDSCHECK", None)
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    gc.disable()  # Loading makes no garbage to speak of.
    threads.reserve()
    from kernellab.runner.child import worker

    worker.warm_up(thoroughly=FORKS and "--brief" not in sys.argv)
    os.dup2(nowhere, 2)
    if not FORKS:
        worker.serve(requests, replies, "spawned")
    while True:
        pid = os.fork()
        if pid == 0:
            worker.serve(requests, replies, "forked")
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if code != worker.CLOSED:
            os._exit(128 - code if code < 0 else code)


if __name__ == "__main__":
    main()
