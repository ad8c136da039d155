"""Makes a service start sooner."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Modules are never garbage, and searching them for it takes half the time of importing torch."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()
