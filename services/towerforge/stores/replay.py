"""The replay store: recent episodes of all runs, within one budget of bytes."""

from collections.abc import Iterable, Sequence
from typing import Any

import redis

from towerforge.errors import InputError
from towerforge.stores.connection import outages
from towerforge.v1.replay_pb2 import Episode

FORMAT = 1
_AT_ONCE = 256

# A hash of episodes by "run/number", a list of those names from oldest to newest, and their total size.
_KEYS = ("towerforge:replay:episodes", "towerforge:replay:order", "towerforge:replay:bytes")

_ADD = """
local episodes, order, bytes, budget = KEYS[1], KEYS[2], KEYS[3], tonumber(ARGV[1])
local total = tonumber(redis.call('GET', bytes) or 0)
for i = 2, #ARGV, 2 do
  total = total + #ARGV[i + 1] - redis.call('HSTRLEN', episodes, ARGV[i])
  if redis.call('HSET', episodes, ARGV[i], ARGV[i + 1]) == 1 then redis.call('RPUSH', order, ARGV[i]) end
end
while total > budget do
  local oldest = redis.call('LPOP', order)
  if not oldest then total = 0 break end
  total = total - redis.call('HSTRLEN', episodes, oldest)
  redis.call('HDEL', episodes, oldest)
end
redis.call('SET', bytes, total)
return total
"""


class ReplayStore:
    """Every method raises UnavailableError while Redis is away."""

    def __init__(self, client: redis.Redis, budget_bytes: int) -> None:
        self._redis = client
        self.budget_bytes = budget_bytes
        self._add = client.register_script(_ADD)

    def add(self, run: str, episodes: Iterable[Episode]) -> int:
        """Stores episodes, evicts the oldest past the budget, and returns the bytes now held.

        Adding an episode again replaces it, so a retry or a resumed run makes no duplicate.
        """
        arguments: list[Any] = [self.budget_bytes]
        for episode in episodes:
            episode.format = FORMAT
            arguments += [f"{run}/{episode.number}", episode.SerializeToString()]
        with outages():
            return int(self._add(_KEYS, arguments))

    def get(self, run: str, numbers: Sequence[int]) -> list[Episode | None]:
        """None for each episode that is no longer held."""
        found: list[Any] = []
        with outages():
            for start in range(0, len(numbers), _AT_ONCE):
                names = [f"{run}/{number}" for number in numbers[start : start + _AT_ONCE]]
                found += self._redis.hmget(_KEYS[0], names)
        return [None if data is None else _read(data) for data in found]

    def episodes(self, run: str) -> list[Episode]:
        """All that is held of one run, by number."""
        prefix = f"{run}/".encode()
        with outages():
            held = {
                name: data
                for name, data in self._redis.hscan_iter(_KEYS[0], count=_AT_ONCE)
                if name.startswith(prefix)
            }
        return sorted(map(_read, held.values()), key=lambda episode: episode.number)


def _read(data: bytes) -> Episode:
    if (episode := Episode.FromString(data)).format > FORMAT:
        raise InputError(
            f"the replay store has format {episode.format}, and this release reads format {FORMAT}"
        )
    return episode
