"""The trainer's API, for the command line and the gateway."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any, Literal, NamedTuple, Self, TypeVar

import grpc

from towerforge.client.connection import Connection, cancel_on_exit
from towerforge.errors import NotFoundError, quote
from towerforge.rpc.channels import error_for
from towerforge.rpc.enums import number_of, word_of
from towerforge.rpc.security import Access
from towerforge.settings import Settings
from towerforge.v1 import picture_pb2
from towerforge.v1 import trainer_pb2 as pb
from towerforge.v1.trainer_pb2_grpc import TrainerServiceStub

T = TypeVar("T")
Point = tuple[float, float]
"""In fractions of a picture's width and height, from its top left corner."""
Tool = Literal["road", "water", "tower", "tree"]


class Hints(NamedTuple):
    start: Point | None = None
    end: Point | None = None
    through: Sequence[Point] = ()
    """In the order in which enemies pass them."""
    crop: tuple[float, float, float, float] | None = None
    """Left, top, right and bottom."""

    @property
    def points(self) -> list[Point]:
        """All that the route visits, in order."""
        return [point for point in (self.start, *self.through, self.end) if point]


class Stroke(NamedTuple):
    tool: Tool
    points: Sequence[Point]


class TrainerClient:
    """Calls with one reply wait out an outage. Streams raise UnavailableError if the trainer goes away."""

    def __init__(self, address: str, settings: Settings, timeout: float = 120) -> None:
        self._connection = Connection(address, Access.to_services(settings), timeout)
        self._stub = TrainerServiceStub(self._connection.channel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def start(
        self, name: str, settings: Sequence[str] = (), check: Callable[[], None] = lambda: None
    ) -> pb.Run:
        """`check` is called before each try, and may raise to give up."""

        def attempt(left: float) -> pb.Run:
            check()
            request = pb.StartRunRequest(name=name, settings=settings)
            return self._stub.StartRun(request, timeout=left, metadata=self._connection.metadata).run

        return self._connection.call(attempt)

    def stop(self, name: str) -> pb.Run:
        return self._connection.unary(self._stub.StopRun, pb.StopRunRequest(name=name)).run

    def change(self, name: str, settings: Sequence[str]) -> pb.Run:
        request = pb.ChangeRunRequest(name=name, settings=settings)
        return self._connection.unary(self._stub.ChangeRun, request).run

    def runs(self) -> list[pb.Run]:
        return list(self._connection.unary(self._stub.ListRuns, pb.ListRunsRequest()).runs)

    def watch(self, name: str) -> Iterator[pb.Run]:
        """The run's states until it no longer runs."""
        return (reply.run for reply in self._stream(self._stub.WatchRun, pb.WatchRunRequest(name=name)))

    def files(self, name: str, paths: Sequence[str] = ()) -> Iterator[pb.FetchFilesResponse]:
        return self._stream(self._stub.FetchFiles, pb.FetchFilesRequest(name=name, paths=paths))

    def file(self, name: str, path: str) -> bytes:
        """One of a run's files, whole."""

        def attempt(left: float) -> list[pb.FetchFilesResponse]:
            request = pb.FetchFilesRequest(name=name, paths=[path])
            with cancel_on_exit(self._stub.FetchFiles(request, left, self._connection.metadata)) as parts:
                return list(takewhile(lambda part: part.path == path, parts))

        if not (parts := self._connection.call(attempt)):
            raise NotFoundError(f"the run has no file {quote(path)}")
        return b"".join(part.data for part in parts)

    def build(
        self,
        picture: bytes | None = None,
        *,
        run: str = "",
        grid: tuple[int, int] | None = None,
        budget: int | None = None,
        difficulty: float | None = None,
        start: str = "",
        files: bool = False,
        hints: Hints | None = None,
        strokes: Sequence[Stroke] = (),
        backdrop: bool | None = None,
        level: str = "",
        assets: Mapping[str, bytes] | None = None,
    ) -> pb.BuildLevelResponse:
        """`BuildLevelRequest` describes the arguments."""
        columns, rows = grid or (0, 0)
        request = pb.BuildLevelRequest(
            run=run,
            picture=None if picture is None else picture_pb2.Picture(data=picture),
            columns=columns,
            rows=rows,
            budget=budget,
            difficulty=difficulty,
            start=start,
            files=files,
            hints=hints and _hints_message(hints),
            strokes=[
                pb.Stroke(tool=number_of(pb.Tool, tool), points=point_messages(points))
                for tool, points in strokes
            ],
            backdrop=backdrop,
            level=level,
            assets=assets,
        )
        return self._without_deadline(self._stub.BuildLevel, request)

    def write_model(
        self,
        picture: bytes,
        *,
        run: str = "",
        name: str = "",
        budget: int | None = None,
        seed: int = 0,
        revise: str = "",
        part: str = "",
        files: bool = False,
    ) -> pb.WriteModelResponse:
        """`WriteModelRequest` describes the arguments."""
        request = pb.WriteModelRequest(
            run=run,
            picture=picture_pb2.Picture(data=picture),
            name=name,
            budget=budget,
            seed=seed,
            revise=revise,
            part=part,
            files=files,
        )
        return self._without_deadline(self._stub.WriteModel, request)

    def evaluate(self, run: str, checkpoint: str = "", levels: int = 0) -> pb.EvaluateRunResponse:
        request = pb.EvaluateRunRequest(run=run, checkpoint=checkpoint, levels=levels)
        return self._without_deadline(self._stub.EvaluateRun, request)

    def design(self, run: str, count: int, seed: str, difficulty: float, grid: tuple[int, int]) -> list[str]:
        request = pb.DesignLevelsRequest(
            run=run, count=count, seed=seed, difficulty=difficulty, columns=grid[0], rows=grid[1]
        )
        return list(self._without_deadline(self._stub.DesignLevels, request).programs)

    def _without_deadline(self, method: "grpc.UnaryUnaryMultiCallable[Any, T]", request: Any) -> T:
        """For work that may take minutes, on a busy machine or behind other callers'."""
        return self._connection.call(lambda _: method(request, metadata=self._connection.metadata))

    def _stream(self, method: "grpc.UnaryStreamMultiCallable[Any, T]", request: Any) -> Iterator[T]:
        try:
            with cancel_on_exit(method(request, metadata=self._connection.metadata)) as replies:
                yield from replies
        except grpc.RpcError as failure:
            raise error_for(failure, self._connection.address) from None


def run_data(run: pb.Run) -> dict[str, Any]:
    """A run as plain values, for JSON."""
    details = {"phase": run.phase, "progress": run.progress, "figures": dict(run.figures), "error": run.error}
    about = {"proxy": run.proxy, "preset": run.preset, "held_out_levels": run.held_out_levels}
    return {"name": run.name, "state": word_of(pb.RunState, run.state), **details, **about}


def evaluation_data(result: pb.EvaluateRunResponse) -> dict[str, Any]:
    """An evaluation as plain values, for JSON."""
    measures = {e.name: {"mean": e.mean, "low": e.low, "high": e.high} for e in result.estimates}
    about = {name: getattr(result, name) for name in ("checkpoint", "held_out_set", "levels", "proxy")}
    return {**about, "measures": measures}


def build_data(built: pb.BuildLevelResponse) -> dict[str, Any]:
    """What a build says about its level, as plain values."""
    return {
        "kind": word_of(pb.PictureKind, built.kind),
        "confidence": round(built.confidence, 3),
        "renders": built.renders,
        "playable": built.HasField("difficulty"),
        "difficulty": built.difficulty if built.HasField("difficulty") else None,
        "changes": list(built.changes),
        "warnings": list(built.warnings),
        "proxy": built.proxy,
        "unplayable": built.unplayable or None,
        "routes_in_picture": _polylines_data(built.routes_in_picture),
        "gaps": _polylines_data(built.gaps),
    }


def model_data(written: pb.WriteModelResponse) -> dict[str, Any]:
    """What the writer says about its model, as plain values."""
    return {
        "similarity": round(written.similarity, 3),
        "renders": written.renders,
        "parts": list(written.parts),
        "proxy": written.proxy,
    }


def point_messages(points: Iterable[Iterable[float]]) -> list[pb.Point]:
    return [pb.Point(x=x, y=y) for x, y in points]


def _hints_message(hints: Hints) -> pb.Hints:
    start, end = (None if at is None else pb.Point(x=at[0], y=at[1]) for at in (hints.start, hints.end))
    message = pb.Hints(start=start, end=end, through=point_messages(hints.through))
    if hints.crop:
        left, top, right, bottom = hints.crop
        message.crop.CopyFrom(pb.Box(left=left, top=top, right=right, bottom=bottom))
    return message


def _polylines_data(polylines: Iterable[pb.Polyline]) -> list[list[list[float]]]:
    return [[[round(at.x, 4), round(at.y, 4)] for at in polyline.points] for polyline in polylines]
