"""Recent targets, kept so that their features are computed once."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass
from typing import Any

from cachetools import LRUCache
from prometheus_client import Counter, Gauge

from towerforge_reward.terms.attempt import Frames
from towerforge_reward.terms.batch_runner import TargetFeatures

_LOOKUPS = Counter("towerforge_target_cache_lookups_total", "Target cache lookups.", ["result"])
_BYTES = Gauge("towerforge_target_cache_bytes", "Memory held by cached targets.")


@dataclass(frozen=True, eq=False)
class PreparedTarget:
    """A target, ready to be compared with."""

    frames: Frames
    views: list[TargetFeatures]
    """Empty if no picture term is wanted."""
    is_in_assets: bool = False
    """Whether the request gives programs the target's picture."""
    is_pasted: bool = False

    @property
    def nbytes(self) -> int:
        # A program's AST features take up to about this many bytes for each of its characters.
        source = 32 * len(self.frames.program or "")
        parts = *self.frames.views, self.frames._over_black, self.frames._surface, *self.views
        return source + sum(part.nbytes for part in parts if part is not None)


@dataclass
class _Preparing:
    task: asyncio.Task[PreparedTarget]
    callers: int = 0


class TargetCache:
    """Callers who ask for a target while it is being prepared share the work."""

    def __init__(self, budget_bytes: int) -> None:
        self._ready = LRUCache[Hashable, PreparedTarget](budget_bytes, lambda target: target.nbytes)
        self._preparing: dict[Hashable, _Preparing] = {}

    async def get(
        self, key: Hashable, prepare: Callable[[], Coroutine[Any, Any, PreparedTarget]]
    ) -> PreparedTarget:
        ready = self._ready.get(key)
        _LOOKUPS.labels("hit" if ready or key in self._preparing else "miss").inc()
        if ready:
            return ready
        if key not in self._preparing:
            self._preparing[key] = _Preparing(asyncio.create_task(prepare()))
        preparing = self._preparing[key]
        preparing.callers += 1
        try:
            target = await asyncio.shield(preparing.task)
        finally:
            preparing.callers -= 1
            if not preparing.callers:
                preparing.task.cancel()
                del self._preparing[key]
        if target.nbytes <= self._ready.maxsize:
            self._ready[key] = target
        _BYTES.set(self._ready.currsize)
        return target
