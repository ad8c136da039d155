"""Step 1 of scoring: validates a request, looks up its uploads, and chooses its reward and render specs."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from towerforge import limits
from towerforge.errors import InputError
from towerforge.media.assets import Assets
from towerforge.media.pictures import Shape
from towerforge.rpc import wire
from towerforge.rpc.picture_digests import digest_of, is_picture
from towerforge.rpc.render_options import RenderSpec, Swing
from towerforge.v1 import picture_pb2
from towerforge.v1.renderer_pb2 import CAPTURE_SCENE, RenderOptions
from towerforge.v1.reward_pb2 import ScoreRequest, Source
from towerforge_reward.rendering.hidden_views import swings_for
from towerforge_reward.rendering.shapes import compared_shapes, is_drawn
from towerforge_reward.scoring.reward_spec import RewardSpec, RewardSpecs
from towerforge_reward.storage.uploads import Uploads
from towerforge_reward.terms.term import Need

_UNUSED_PICTURE = limits.MIN_RENDER_SIDE, limits.MIN_RENDER_SIDE


@dataclass(frozen=True, eq=False)
class ParsedRequest:
    message: ScoreRequest
    target: Source | None
    baseline: Source | None
    previous: Source | None
    spec: RewardSpec
    assets: Assets
    render_specs: list[RenderSpec]
    """How each candidate, and the target that it is compared with, is rendered."""

    @cached_property
    def to_score(self) -> list[int]:
        """The positions of the candidates whose scores the caller does not have yet."""
        return sorted(set(range(len(self.render_specs))) - set(self.message.answered))

    @property
    def to_render(self) -> Sequence[int]:
        """In a group, a candidate that has its score is still needed as the others' peer."""
        return range(len(self.render_specs)) if self.spec.uses("group") else self.to_score

    @cached_property
    def target_key(self) -> tuple[object, ...]:
        """With a render spec, all that a prepared target depends on."""
        digests = map(digest_of, (self.message.target, self.message.baseline))
        return *digests, self.assets.digest, self.spec.picture_terms, self.message.deterministic

    def target_spec(self, render_spec: RenderSpec) -> RenderSpec:
        """A target that is wanted only for its surface is cached once, whatever the candidates' size."""
        if self.spec.uses("target") or not self.spec.surface_terms:
            return render_spec
        return render_spec._replace(width=_UNUSED_PICTURE[0], height=_UNUSED_PICTURE[1], quality="fast")


async def parse_request(request: ScoreRequest, specs: RewardSpecs, uploads: Uploads) -> ParsedRequest:
    """Raises InputError for whatever is wrong with the request as a whole."""
    _check(request)
    target, baseline, previous = [
        await _resolve_upload(getattr(request, field), uploads) if request.HasField(field) else None
        for field in ("target", "baseline", "previous")
    ]
    shapes = compared_shapes(target, request.candidates, request.size)
    present: dict[Need, object] = {
        "program": not any(is_picture(each) or each.HasField("model") for each in request.candidates),
        "geometry": not any(map(is_picture, request.candidates)),
        "target": target,
        "target program": target and target.HasField("program"),
        "target geometry": is_drawn(target),
        "difficulty": request.HasField("difficulty"),
        "previous": previous,
        "group": request.group,
    }
    spec = await specs.for_request(request, [need for need, there in present.items() if there])
    swings: tuple[Swing, ...] = ()
    has_program = not all(map(is_picture, request.candidates))
    if target and is_drawn(target) and has_program and spec.picture_terms:
        swings = await asyncio.to_thread(swings_for, target.model or target.program, spec.hidden_views)
    if len(spec.surface_terms) == len(spec.weights) and not request.return_frames:
        shapes = [_UNUSED_PICTURE] * len(shapes)
    options = request.seed, request.time, request.capture, request.quality, bool(spec.surface_terms)
    render_specs = [
        _render_spec(shape, () if is_picture(candidate) else swings, *options)
        for candidate, shape in zip(request.candidates, shapes, strict=True)
    ]
    return ParsedRequest(request, target, baseline, previous, spec, Assets.of(request.assets), render_specs)


def _check(request: ScoreRequest) -> None:
    if not request.candidates:
        raise InputError("there are no candidates to score")
    wire.check_request_size(len(request.candidates), 0)
    if any(candidate.WhichOneof("content") in ("hash", "digest") for candidate in request.candidates):
        raise InputError("a hash can name a target, a baseline or a previous step, but not a candidate")
    if not 0 <= request.difficulty <= 1:
        raise InputError(f"difficulty must be from 0 to 1, not {request.difficulty}")
    if request.hidden_views > limits.MAX_HIDDEN_VIEWS:
        raise InputError(
            f"hidden_views must be at most {limits.MAX_HIDDEN_VIEWS}, not {request.hidden_views}"
        )


async def _resolve_upload(source: Source, uploads: Uploads) -> Source:
    if not source.HasField("hash"):
        return source
    return uploads.recent(source.hash) or await asyncio.to_thread(uploads.get, source.hash)


@lru_cache(maxsize=256)
def _render_spec(
    shape: Shape, swings: tuple[Swing, ...], seed: int, time: float, capture: int, quality: int, mesh: bool
) -> RenderSpec:
    options = RenderOptions(
        width=shape[0], height=shape[1], encoding=picture_pb2.ENCODING_RGB, seed=seed, time=time
    )
    options.capture = capture or CAPTURE_SCENE  # type: ignore[assignment]
    options.quality = quality  # type: ignore[assignment]
    # With its backdrop, a level could match any picture without having anything in it.
    return RenderSpec.of(options)._replace(cameras=swings, backdrop=False, outputs=("mesh",) if mesh else ())
