"""Embedded V8."""

import threading

from py_mini_racer import MiniRacer, init_mini_racer

_creation_lock = threading.Lock()


def new_engine() -> MiniRacer:
    """V8 aborts if two threads make their first engines at once.

    With memory protection keys on, it also faults in any thread that is older than its first engine.
    """
    with _creation_lock:
        init_mini_racer(
            flags=["--single-threaded", "--no-memory-protection-keys"], ignore_duplicate_init=True
        )
        return MiniRacer()
