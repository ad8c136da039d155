"""The stack that rendering benchmarks measure."""

from collections.abc import Iterator
from contextlib import contextmanager

from towerforge.processes.stack import LocalStack, LogRecord
from towerforge.settings import load_settings


@contextmanager
def rendering_stack(*changes: str) -> Iterator[tuple[LocalStack, str]]:
    """Redis, one renderer and the reward service, with default settings; and the renderer's backend."""
    logs: list[LogRecord] = []
    settings = load_settings(assignments=["reward.weights.lpips=0", *changes])
    with LocalStack(settings, ["redis", "renderer", "reward"], logs.append) as stack:
        yield stack, next(str(record["backend"]) for record in logs if record["event"] == "browser ready")
