"""The blocking client."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self, Unpack

from towerforge.client import requests
from towerforge.client.connection import Connection
from towerforge.client.pins import Pins
from towerforge.client.renders import Render, RenderOptions
from towerforge.client.score_call import ScoreCall
from towerforge.client.scores import Group, Score, ScoreOptions
from towerforge.client.sources import Program, Source
from towerforge.rpc.security import SERVER_NAME, Access
from towerforge.v1.renderer_pb2 import RenderRequest
from towerforge.v1.renderer_pb2_grpc import RendererServiceStub
from towerforge.v1.reward_pb2 import GetTermsRequest, GetTermsResponse, ScoreRequest
from towerforge.v1.reward_pb2_grpc import RewardServiceStub


class Client:
    """Renders and scores through the reward service at `address` (`host:port`).

    A bad program is a result with `error` set. An outage is retried for up to `timeout` seconds and
    then raises UnavailableError; time in the queue of a stack that makes progress does not count. A bad
    target or option raises InputError. Lists may be of any length, or with group terms up to 1,024.
    Threads may share a client, and closing it ends their calls. Its first score with each choice of weights
    pins that reward, and another one raises ConflictError.

    `token` is the stack's. Without it, that of this user's own local stack is found in `data_dir`; without
    either, the settings `security.token` and `data_dir` are read from the environment. `ca` is the path of
    the stack's `ca.pem`, and turns TLS on; the server's certificate must then carry `server_name`.
    """

    def __init__(
        self,
        address: str,
        *,
        timeout: float = 120,
        token: str | None = None,
        ca: str | Path | None = None,
        server_name: str = SERVER_NAME,
        data_dir: str | Path | None = None,
    ) -> None:
        self._connection = Connection(address, Access.given(token, ca, server_name, data_dir), timeout)
        self._renderer = RendererServiceStub(self._connection.channel)
        self._reward = RewardServiceStub(self._connection.channel)
        self._pins = Pins()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def render(self, programs: Sequence[Program], **options: Unpack[RenderOptions]) -> list[Render]:
        """One result for each program or model, in order. `RenderOptions` describes each option."""
        parts = self._connection.streams(self._renderer.Render, requests.render_requests(programs, options))
        return [render for results in parts for render in requests.renders_in(results)]

    def score(
        self, candidates: Sequence[Source], target: Source | None, **options: Unpack[ScoreOptions]
    ) -> list[Score]:
        """One score for each candidate, in order. `ScoreOptions` describes each option.

        The target may be a hash from `upload`, or None if no wanted term needs one. A target picture's
        pixels are sent once; later calls send its digest, unless the service no longer has it.
        """
        return self.score_groups([(candidates, target)], **options)[0]

    def score_groups(self, groups: Iterable[Group], **options: Unpack[ScoreOptions]) -> list[list[Score]]:
        """`score` for each `(candidates, target)`, all at once, so that the service can batch them.

        A third item in a group holds options for that group alone.
        """
        calls: list[ScoreCall] = []
        call_of_request: list[ScoreCall] = []

        def all_requests() -> Iterator[ScoreRequest]:
            for candidates, target, *own in groups:
                calls.append(self._score_call(candidates, target, options | own[0] if own else options))
                for request in calls[-1].requests:
                    call_of_request.append(calls[-1])
                    yield request

        for position, results in enumerate(self._connection.streams(self._reward.Score, all_requests())):
            call_of_request[position].collect(results)
        return [call.scores for call in calls]

    def stream_scores(
        self,
        candidates: Sequence[Source],
        target: Source | None,
        *,
        early: bool = False,
        **options: Unpack[ScoreOptions],
    ) -> Iterator[Score]:
        """Each score as it is ready. With `early`, a `partial` one of the quick terms comes before it."""
        call, offset = self._score_call(candidates, target, options, early), 0
        for request in call.requests:
            for message in self._connection.stream(self._reward.Score, request):
                yield from call.read([message], offset)
            offset += len(request.candidates)

    def upload(self, target: Source) -> str:
        """Stores a target on the service's disk, and returns a hash that can be passed in its place."""
        return self._connection.unary(self._reward.UploadTarget, requests.upload_request(target)).hash

    def weights(self, preset: str | None = None) -> dict[str, float]:
        """The terms that count unless a call says otherwise, or those of a preset, with their weights."""
        return requests.weights_in(self._get_terms(), preset)

    def _get_terms(self) -> GetTermsResponse:
        return self._connection.unary(self._reward.GetTerms, GetTermsRequest())

    def _score_call(
        self, candidates: Sequence[Source], target: Source | None, options: ScoreOptions, early: bool = False
    ) -> ScoreCall:
        if (call := ScoreCall(self._pins, candidates, target, options, early)).splits_group:
            call.merge_group(self._get_terms())
        return call

    def _render_streams(
        self, programs: Sequence[Program], **options: Unpack[RenderOptions]
    ) -> Iterator[Iterator[tuple[int, Render]]]:
        """`render` in parts that threads may read side by side. Each gives its renders, with their
        positions, as they are ready.
        """

        def stream(request: RenderRequest, offset: int) -> Iterator[tuple[int, Render]]:
            for result in self._connection.stream(self._renderer.Render, request):
                yield offset + result.index, Render(result)

        offset = 0
        for request in requests.render_requests(programs, options):
            yield stream(request, offset)
            offset += len(request.programs) + len(request.models)
