"""Settings of the reward service. Each docstring is that key's entry in the reference."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from towerforge.limits import MAX_HIDDEN_VIEWS, MAX_WEIGHT
from towerforge.settings.section import Device, ImportPath, Listed, Location, Section

LpipsBackend = Literal["tuned", "lpips", "torchmetrics"]

_Weight = Annotated[float, Field(ge=0, le=MAX_WEIGHT)]
_NamedWeight = Annotated[str, Field(pattern=r"^\w+=(\d{1,6}(\.\d*)?|\.\d+)$", title="name=weight")]


class Weights(Section):
    match: _Weight = 2.55
    """Edges matched by shape, colour and nearness, which tolerates misalignment. The next five refine it."""
    ssim: _Weight = 0.15
    """Structural similarity."""
    ms_ssim: _Weight = 0
    """Structural similarity at several scales."""
    color: _Weight = 0.15
    """Colour difference at several scales."""
    lpips: _Weight = 0.15
    """LPIPS on AlexNet, or `resnet18` if that cannot be had. At 0, it is loaded only when needed."""
    lpips_vgg: _Weight = 0
    """LPIPS on VGG-16."""
    dino: _Weight = 0
    """DINOv2 similarity."""
    shape: _Weight = 0
    """Agreement with the visible surface of a target program or 3D model."""
    surface_color: _Weight = 0
    """Agreement with the unlit colours of that surface."""
    syntax: _Weight = 0
    """Similarity to the target's syntax tree."""
    correctness: _Weight = 0
    """Whether the program parses, runs and draws."""
    quality: _Weight = 0
    """How much of the code is not padding."""
    cost: _Weight = 0
    """Draw calls and triangles."""
    playable: _Weight = 0
    """Whether the level can be won."""
    difficulty: _Weight = 0
    """How close the level is to the requested difficulty."""
    gain: _Weight = 0
    """Gain over the request's previous step."""
    diversity: _Weight = 0
    """Difference from the rest of the request's group."""
    repetition: _Weight = 0
    """Not repeating an earlier member of that group."""


class Reward(Section):
    address: str | None = None
    """host:port of the reward service that others call. Unset, a local stack starts its own."""
    weights: Weights = Weights()
    plugins: Annotated[tuple[ImportPath, ...], Listed] = ()
    """Your own terms, besides those that packages declare under the entry point `towerforge.terms`."""
    plugin_weights: Annotated[tuple[_NamedWeight, ...], Listed] = ()
    """The weights of your own terms. One without a weight counts only in requests that give it one."""
    hidden_views: int = Field(2, ge=0, le=MAX_HIDDEN_VIEWS)
    """The number of extra camera views in which a program is compared with a target program."""
    device: Device = "auto"
    """Where terms are computed. `auto` takes a GPU that the installed torch supports, or else the CPU."""
    lpips_backends: Annotated[tuple[LpipsBackend, ...], Listed, Field(min_length=1)] = get_args(LpipsBackend)
    """What computes LPIPS. The first that works when LPIPS is loaded is kept."""
    lpips_trunk: Location | None = None
    """A file of torchvision's AlexNet weights (`.pth` or `.safetensors`). Unset: torchvision's download."""
    vgg_trunk: Location | None = None
    """A file of torchvision's VGG-16 weights. Unset: torchvision's download."""
    dino_model: str = "facebook/dinov2-small"
    """A DINOv2 model's name on huggingface.co, or its folder."""
    download: bool = True
    """Whether weights that are not yet cached may be downloaded."""
    mixed_precision: bool = False
    """On CUDA, runs the networks' layers in float16. All other arithmetic stays in float32."""
    compile: bool = False
    """Runs the networks through `torch.compile`, which makes the first request of a new shape slow."""
    batch_size: int | None = Field(None, ge=1, le=4096)
    """The most 128 px pairs computed together; fewer of larger ones. Unset: 16 on a CPU, 256 on CUDA."""
    workers: int | None = Field(None, ge=1, le=256)
    """Batches computed at once, on one thread each. Unset: one for each core, or 1 on CUDA."""
    cache_mb: int = Field(128, ge=0)
    """Memory for the features of recent targets."""
    targets_mb: int = Field(4096, ge=0)
    """Disk for uploaded targets. Past it, uploads are refused."""
    keep_outliers: bool = False
    """Whether the programs and targets of outlying scores are written to `outliers/` under `data_dir`."""
    max_pending_megapixels: int = Field(256, ge=1)
    """Work admitted at once, counting a picture as 128×128 or more. Past it: RESOURCE_EXHAUSTED."""

    @property
    def all_weights(self) -> dict[str, float]:
        """Those above 0, with the plugins'."""
        plugins = {name: float(weight) for name, weight in (pair.split("=") for pair in self.plugin_weights)}
        return {name: weight for name, weight in (self.weights.model_dump() | plugins).items() if weight}

    @model_validator(mode="after")
    def _not_all_zero(self) -> Self:
        if not self.all_weights:
            raise ValueError("at least one weight must be above 0")
        return self
