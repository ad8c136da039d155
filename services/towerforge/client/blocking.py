"""The blocking client."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self, Unpack

from towerforge.client import requests
from towerforge.client.connection import Connection
from towerforge.client.renders import Render, RenderOptions
from towerforge.client.values import Program, Score, Source
from towerforge.security import SERVER_NAME, Access
from towerforge.v1.renderer_pb2_grpc import RendererServiceStub
from towerforge.v1.reward_pb2 import GetTermsRequest, ScoreRequest
from towerforge.v1.reward_pb2_grpc import RewardServiceStub


class Client:
    """Renders and scores through the reward service at `address` (`host:port`).

    A bad program is a result with `error` set. An outage is waited out for up to `timeout` seconds and
    then raises UnavailableError. A bad target or option raises InputError. Lists may be of any length.
    Threads may share a client, and closing it ends their calls.

    `token` is the stack's, if it has one. `ca` is the path of its `ca.pem`, and turns TLS on; the
    server's certificate must then carry `server_name`.
    """

    def __init__(
        self,
        address: str,
        *,
        timeout: float = 120,
        token: str | None = None,
        ca: str | Path | None = None,
        server_name: str = SERVER_NAME,
    ) -> None:
        self._connection = Connection(address, Access.given(token, ca, server_name), timeout)
        self._renderer = RendererServiceStub(self._connection.channel)
        self._reward = RewardServiceStub(self._connection.channel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def render(self, programs: Sequence[Program], **options: Unpack[RenderOptions]) -> list[Render]:
        """One result for each program, in order. `RenderOptions` describes each option."""
        sending = requests.render_requests(programs, options)
        parts = self._connection.streams(self._renderer.Render, sending, requests.RENDERS_IN_FLIGHT)
        return [render for replies in parts for render in requests.renders_in(replies)]

    def score(
        self,
        candidates: Sequence[Source],
        target: Source,
        *,
        baseline: Source | None = None,
        size: int | None = None,
        terms: Sequence[str] = (),
        frames: bool = False,
    ) -> list[Score]:
        """One score for each candidate, in order.

        `baseline` is what earns 0: by default a target level's empty board, or any other target's
        mean colour. `size` is the longer side at which to compare. `terms` narrows the reward to some
        of `self.terms()`. With `frames`, each score has the pixels that were compared.
        """
        return self.score_groups(
            [(candidates, target)], baseline=baseline, size=size, terms=terms, frames=frames
        )[0]

    def score_groups(
        self,
        groups: Iterable[tuple[Sequence[Source], Source]],
        *,
        baseline: Source | None = None,
        size: int | None = None,
        terms: Sequence[str] = (),
        frames: bool = False,
    ) -> list[list[Score]]:
        """`score` for each `(candidates, target)`, all at once, so that the service can batch them."""
        scores: list[list[Score]] = []
        owners: list[list[Score]] = []

        def sending() -> Iterator[ScoreRequest]:
            for candidates, target in groups:
                scores.append([])
                for request in requests.score_requests(candidates, target, baseline, size, terms, frames):
                    owners.append(scores[-1])
                    yield request

        parts = self._connection.streams(self._reward.Score, sending(), requests.SCORES_IN_FLIGHT)
        for position, replies in enumerate(parts):
            owners[position] += requests.scores_in(replies)
        return scores

    def terms(self) -> dict[str, float]:
        """The terms that the service can compute, with their weights."""
        reply = self._connection.unary(self._reward.GetTerms, GetTermsRequest())
        return dict(sorted(reply.weights.items()))
