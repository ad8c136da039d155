"""The reward."""

from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter
from pydantic import Discriminator, Field, Tag, model_validator

from towerforge import limits
from towerforge.client.sources import program_text
from towerforge.rpc.enums import number_of
from towerforge.rpc.render_options import Capture, Quality
from towerforge.v1 import picture_pb2, reward_pb2
from towerforge_gateway.json_types import Assets, Body, Error, File, Name, Seed, Time
from towerforge_gateway.upstream import Reward

router = APIRouter(tags=["scoring"])

_Numbers = Annotated[list[float], Field(max_length=4)]


class Array(Body):
    """A picture as a tensor, with either a `range` or a `mean` and a `deviation`."""

    data: File
    """Little-endian numbers, in row-major order."""
    type: Literal["uint8", "uint16", "float16", "float32", "float64"] = "float32"
    shape: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field(max_length=3)
    channels_first: bool = False
    range: _Numbers = Field(default_factory=list)
    """The values of black and white."""
    mean: _Numbers = Field(default_factory=list)
    deviation: _Numbers = Field(default_factory=list)


class Content(Body):
    """Exactly one of these."""

    program: str | None = None
    picture: File | None = None
    """A PNG, JPEG, WebP, HEIC, AVIF, TIFF, BMP or GIF file."""
    model: File | None = None
    """A GLB or glTF file with everything embedded."""
    array: Array | None = None
    hash: Name | None = None
    """From `/v1/targets`. Not for candidates."""

    @model_validator(mode="after")
    def _just_one(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError("give exactly one of program, picture, model, array and hash")
        return self


Source = Annotated[
    Annotated[str, Tag("text")] | Annotated[Content, Tag("object")],
    Discriminator(lambda value: "text" if isinstance(value, str) else "object"),
]
"""Text is a program, or as a target perhaps a hash or a picture's data URL."""


class ScoreRequest(Body):
    candidates: list[Source] = Field(
        min_length=1, max_length=limits.MAX_ITEMS_PER_REQUEST, examples=[["new Level()"]]
    )
    target: Source | None = Field(None, examples=["new Level().hill([1, 1])"])
    """May be left out if no picture term is wanted."""
    preset: Name = ""
    """A set of weights from `/v1/terms`, in place of the service's own."""
    weights: dict[Name, float] = Field({}, max_length=256)
    """Changes to the service's or the preset's weights."""
    terms: list[Name] = Field([], max_length=256)
    """Narrows the reward to these terms."""
    baseline: Source | None = None
    """What earns 0."""
    size: int | None = Field(None, ge=limits.MIN_SCORE_SIDE, le=limits.MAX_SCORE_SIDE)
    """The longer side at which to compare."""
    hidden_views: int | None = Field(None, ge=0, le=limits.MAX_HIDDEN_VIEWS)
    """From how many further cameras a program is compared with a program."""
    previous: Source | None = None
    """The step before the candidates, for `gain`."""
    group: Name | None = None
    """Candidates under one name are each other's peers, for `diversity` and `repetition`."""
    difficulty: float | None = Field(None, ge=0, le=1)
    fingerprint: Name = ""
    """An earlier score's. If this request would have another, it fails with 409."""
    deterministic: bool = False
    """Computes each picture alone, so that equal requests agree exactly."""
    seed: Seed = 0
    time: Time = 0
    capture: Capture = "auto"
    quality: Quality = "auto"
    assets: Assets = Field({}, max_length=limits.MAX_ASSETS)


class Score(Body):
    reward: float
    """1 for a perfect match, 0 for the baseline, and less with an `error` than for any picture."""
    terms: dict[str, float]
    """Each term's raw value."""
    shares: dict[str, float]
    """Each term's part of the reward."""
    hidden_terms: dict[str, float]
    """The picture terms' mean raw values in the hidden views."""
    pasted: bool
    console: list[str]
    """What the program wrote to the console, and what it could not load."""
    three_release: str
    backends: dict[str, str]
    fingerprint: str
    error: Error | None


class Scores(Body):
    scores: list[Score]


class Upload(Body):
    target: Source


class Uploaded(Body):
    hash: str


class Terms(Body):
    weights: dict[str, float]
    """Those that count unless a request says otherwise."""
    terms: list[str]
    """Every term that a request may name."""
    presets: dict[str, dict[str, float]]
    device: str


@router.post("/score")
async def score(request: ScoreRequest, reward: Reward) -> Scores:
    """One score for each candidate, in order. A bad candidate is a score with an `error`."""
    options = dict(request)
    candidates, target = list(map(_source, options.pop("candidates"))), _source(options.pop("target"))
    options |= {name: _source(options[name]) for name in ("baseline", "previous")}
    scores = await reward.score(candidates, target, **options)
    return Scores(scores=[Score.model_validate(each, from_attributes=True) for each in scores])


@router.post("/targets")
async def upload_target(request: Upload, reward: Reward) -> Uploaded:
    """Keeps a picture, a model or a program for good, to be named by its hash from then on."""
    return Uploaded(hash=await reward.upload(_source(request.target)))


@router.get("/terms")
async def list_terms(reward: Reward) -> Terms:
    """The service's terms, weights and presets."""
    offer = await reward._get_terms()
    presets = {name: dict(sorted(preset.weights.items())) for name, preset in sorted(offer.presets.items())}
    weights = dict(sorted(offer.weights.items()))
    return Terms(weights=weights, terms=list(offer.terms), presets=presets, device=offer.device)


def _source(given: str | Content | None) -> Any:
    if not isinstance(given, Content):
        return given
    if given.array:
        fields = dict(given.array) | {"type": number_of(picture_pb2.NumberType, given.array.type)}
        return reward_pb2.Source(array=picture_pb2.Array(**fields))
    if given.model is not None:
        return reward_pb2.Source(model=given.model)
    if given.program is not None:
        return reward_pb2.Source(program=program_text(given.program))
    return given.picture if given.hash is None else reward_pb2.Source(hash=given.hash)
