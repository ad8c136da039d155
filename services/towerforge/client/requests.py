"""Turns a client's arguments into requests that respect the limits, and replies into results."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, TypeVar

import numpy as np

from towerforge import limits
from towerforge.client.renders import Render, RenderOptions
from towerforge.client.scores import ScoreOptions
from towerforge.client.sources import Program, Source, named_source, program_text, source_message
from towerforge.errors import InputError, unknown
from towerforge.levels.parser import may_be_level
from towerforge.media.assets import Assets, check_assets
from towerforge.programs.forms import looks_plain
from towerforge.rpc import wire
from towerforge.rpc.enums import number_of
from towerforge.rpc.render_options import RenderSpec
from towerforge.v1 import reward_pb2
from towerforge.v1.renderer_pb2 import Quality, RenderRequest, RenderResult
from towerforge.v1.reward_pb2 import ScoreRequest, UploadTargetRequest

T = TypeVar("T")
Request = TypeVar("Request", RenderRequest, ScoreRequest, UploadTargetRequest)

# A client's load in flight: enough to keep a stack busy, and too little for a long list to flood it.
MAX_LOAD = 64
_BYTES_PER_LOAD = 2 * limits.MIB

# Even at the largest size that can be scored, this many stay within the limit of one request.
_SCORES_PER_REQUEST = limits.MAX_PIXELS_PER_REQUEST // limits.MAX_SCORE_SIDE**2
_RENDERED_PIXELS_PER_REQUEST = 2 * limits.MIB
_BYTES_PER_REQUEST = 8 * limits.MIB
# A program that needs a sandbox takes far longer than a level, so it counts as this many bytes.
_SANDBOXED_BYTES = _BYTES_PER_REQUEST // 16
_MODEL_BYTES = _BYTES_PER_REQUEST // 64

GROUP_TERMS = frozenset({"diversity", "repetition"})


def render_requests(programs: Sequence[Program], options: RenderOptions) -> Iterator[RenderRequest]:
    if unknown_names := options.keys() - RenderOptions.__annotations__:
        raise TypeError(unknown("option", min(unknown_names), RenderOptions.__annotations__))
    given: dict[str, Any] = {"quality": "auto", **options}
    size, assets = given.pop("size", 256), Assets.of(given.pop("assets", {}))
    for name in ("cameras", "outputs"):
        given[name] = tuple(_require_list(given.get(name, ())))
    spec = RenderSpec(*((size, size) if isinstance(size, int) else size), **given).checked()
    count = min(limits.MAX_ITEMS_PER_REQUEST, max(1, _RENDERED_PIXELS_PER_REQUEST // spec.all_pixels))

    def weight(text: str | bytes) -> int:
        if isinstance(text, bytes):
            return max(len(text), _MODEL_BYTES)
        batched = (spec.quick and may_be_level(text)) or (spec.batchable and looks_plain(text))
        return len(text) if batched else _SANDBOXED_BYTES

    def request(part: list[Any]) -> RenderRequest:
        if isinstance(part[0], bytes):
            return RenderRequest(models=part, options=spec.to_message())
        return RenderRequest(programs=part, options=spec.to_message(), assets=assets.files)

    sources = (each if isinstance(each, bytes) else program_text(each) for each in _require_list(programs))
    # A request's models follow its programs, so to keep their order the two never share one.
    return (
        _within_size_limit(request(part))
        for _, alike in groupby(sources, lambda source: isinstance(source, bytes))
        for part in _slices(alike, weight, count)
    )


def score_requests(
    candidates: Sequence[Source], target: Source | None, options: ScoreOptions, early: bool
) -> Iterator[ScoreRequest]:
    if unknown_names := options.keys() - ScoreOptions.__annotations__:
        raise TypeError(unknown("option", min(unknown_names), ScoreOptions.__annotations__))
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if "size" in given:
        wire.check_score_size(given["size"])
    if not 0 <= given.get("hidden_views", 0) <= limits.MAX_HIDDEN_VIEWS:
        raise InputError(f"hidden_views must be from 0 to {limits.MAX_HIDDEN_VIEWS}")
    render_options = {name: given[name] for name in ("seed", "time", "capture", "quality") if name in given}
    if render_options:
        given["capture"] = RenderSpec(256, 256, **render_options).checked().to_message().capture
        # The service settles `auto`, since only it knows the size.
        given["quality"] = number_of(Quality, render_options.get("quality"))
    given |= {name: named_source(given.get(name)) for name in ("baseline", "previous")}
    given |= {"target": named_source(target), "early": early}
    _require_list(given.get("terms", ()))
    check_assets(given.get("assets", {}))

    def weight(source: reward_pb2.Source) -> int:
        return _SANDBOXED_BYTES if _needs_sandbox(source) else source.ByteSize()

    for part in _slices(map(source_message, _require_list(candidates)), weight, _SCORES_PER_REQUEST):
        request_id = uuid.uuid4().hex if "group" in given else ""
        yield _within_size_limit(ScoreRequest(candidates=part, id=request_id, **given))


def merged_for_group_terms(
    parts: Iterable[ScoreRequest], available: reward_pb2.GetTermsResponse
) -> list[ScoreRequest]:
    """The parts of one list, as a single request if a term compares its candidates with each other."""
    first, *rest = parts
    weights = weights_in(available, first.preset) | dict(first.weights)
    asked = first.terms or [name for name, weight in weights.items() if weight]
    if not (group_terms := sorted(GROUP_TERMS.intersection(asked))):
        return [first, *rest]
    first.candidates.extend(candidate for part in rest for candidate in part.candidates)
    if len(first.candidates) > limits.MAX_ITEMS_PER_REQUEST or first.ByteSize() > limits.MAX_MESSAGE_BYTES:
        raise InputError(
            f"with the term {group_terms[0]}, a list is scored as one request, which holds at most "
            f"{limits.MAX_ITEMS_PER_REQUEST:,} candidates and {limits.MAX_MESSAGE_BYTES:,} bytes"
        )
    return [first]


def load_of(request: RenderRequest | ScoreRequest) -> int:
    """From 1 to `MAX_LOAD`."""
    if isinstance(request, RenderRequest):
        return MAX_LOAD // 4
    sandboxed = sum(map(_needs_sandbox, request.candidates))
    return min(MAX_LOAD, max(1, sandboxed, request.ByteSize() // _BYTES_PER_LOAD))


def upload_request(target: Source) -> UploadTargetRequest:
    return _within_size_limit(UploadTargetRequest(target=named_source(target)))


def renders_in(results: Iterable[RenderResult]) -> list[Render]:
    """All results of one request, in the order of its programs."""
    return [Render(result) for result in sorted(results, key=lambda result: result.index)]


def _needs_sandbox(source: reward_pb2.Source) -> bool:
    return source.HasField("program") and not (may_be_level(source.program) or looks_plain(source.program))


def _require_list(items: Sequence[T]) -> Sequence[T]:
    """A lone string, file or picture is a sequence too, and would silently be split into items."""
    if isinstance(items, str | bytes) or (isinstance(items, np.ndarray) and items.ndim < 4):
        raise InputError("expected a list; put a single item in brackets")
    return items


def _slices(items: Iterable[T], weight: Callable[[T], int], count: int) -> Iterator[list[T]]:
    """Lists that each fit one request. `weight` gives an item's size in bytes."""
    part: list[T] = []
    total = 0
    for item in items:
        size = weight(item)
        if part and (len(part) == count or total + size > _BYTES_PER_REQUEST):
            yield part
            part, total = [], 0
        part.append(item)
        total += size
    if part:
        yield part


def _within_size_limit(request: Request) -> Request:
    # The server would answer RESOURCE_EXHAUSTED, which reads as an overload worth waiting out.
    if (size := request.ByteSize()) > limits.MAX_MESSAGE_BYTES:
        raise InputError(f"a request of {size:,} bytes is past the limit of {limits.MAX_MESSAGE_BYTES:,}")
    return request


def weights_in(available: reward_pb2.GetTermsResponse, preset: str | None) -> dict[str, float]:
    if preset and preset not in available.presets:
        raise InputError(unknown("preset", preset, sorted(available.presets)))
    return dict(sorted((available.presets[preset].weights if preset else available.weights).items()))
