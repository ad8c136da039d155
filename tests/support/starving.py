"""Starving chosen processes of the processor, on one core, so that the others stay free."""

import contextlib
import os
import sys

import psutil
import pytest

from benchmarks.busy_loops import busy_loops

SPIN = 'while kill -0 "$PPID"; do :; done'

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who waits for a core")


@contextlib.contextmanager
def starving(processes):
    """They stay on that core afterwards."""
    core = {max(os.sched_getaffinity(0))}
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            for thread in process.threads():
                with contextlib.suppress(ProcessLookupError):
                    os.sched_setaffinity(thread.id, core)
    with busy_loops(30, core):
        yield


@contextlib.contextmanager
def shell(script):
    process = psutil.Popen(["sh", "-c", script], start_new_session=True)
    try:
        yield process
    finally:
        process.kill()
        process.wait()
