"""Processes that take the processor away from everything else."""

import os
import subprocess
from collections.abc import Collection, Iterator
from contextlib import contextmanager

# It also ends by itself, when the process that started it is gone.
_LOOP = 'while kill -0 "$PPID"; do :; done'


@contextmanager
def busy_loops(count: int, cores: Collection[int]) -> Iterator[None]:
    """Each has a session of its own, since Linux may share the processor between sessions first."""
    loops: list[subprocess.Popen[bytes]] = []
    try:
        for _ in range(count):
            loops.append(
                subprocess.Popen(["sh", "-c", _LOOP], stderr=subprocess.DEVNULL, start_new_session=True)
            )
            os.sched_setaffinity(loops[-1].pid, cores)
        yield
    finally:
        for loop in loops:
            loop.kill()
        for loop in loops:
            loop.wait()
