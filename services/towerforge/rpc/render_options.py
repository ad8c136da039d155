"""Render options, checked and with their defaults filled in."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple, Self, get_args

from towerforge import limits
from towerforge.errors import InputError, quote, unknown
from towerforge.rpc.enums import number_of, word_of
from towerforge.v1 import picture_pb2
from towerforge.v1 import renderer_pb2 as pb

Quality = Literal["auto", "draft", "fast", "fine"]
Capture = Literal["auto", "window", "canvas", "scene"]
OutputKind = Literal["depth", "ids", "turntable", "glb", "mesh"]
Point = tuple[float, float, float]

PROXY_BACKEND = "proxy"
"""The prefix of the backend name of a renderer without a browser. Its pictures are only sketches."""
ATLAS_ROWS = 4096
"""An atlas is one column of pictures, and every backend allows buffers this tall."""

_FOV = 40.0
_MAX_DISTANCE = 1e9
_TURNTABLE_FRAMES = 36
_LARGEST_FAST_SIDE = 128
_LARGEST_QUICK_PIXELS = limits.MIB


@dataclass(frozen=True)
class Orbit:
    """A camera that looks at the middle of the scene. Angles are in degrees, and `fov` is vertical.

    At azimuth 0 it is on the +Z side, at 90 on the +X side. Without a distance it shows the whole scene.
    """

    azimuth: float
    elevation: float = 30
    distance: float | None = None
    fov: float = _FOV

    def __post_init__(self) -> None:
        _check_angles(self)
        _check("a camera's distance", self.distance or 0, 0, _MAX_DISTANCE)
        _check("a camera's fov", self.fov, 1, 170)


@dataclass(frozen=True)
class Pose:
    """A camera at `position` that looks at `target`, with +Y up. `fov` is vertical, in degrees."""

    position: Point
    target: Point = (0, 0, 0)
    fov: float = _FOV

    def __post_init__(self) -> None:
        for name in ("position", "target"):
            point = tuple(getattr(self, name))
            if len(point) != 3:
                raise InputError(f"a camera's {name} needs x, y and z, not {quote(point)}")
            checked = (_check(f"a camera's {name}", at, -_MAX_DISTANCE, _MAX_DISTANCE) for at in point)
            object.__setattr__(self, name, tuple(checked))
        if self.position == self.target:
            raise InputError("a camera's position and target must differ")
        _check("a camera's fov", self.fov, 1, 170)


@dataclass(frozen=True)
class Swing:
    """The program's own camera, carried `azimuth` degrees around what it looks at.

    It ends up `elevation` degrees above the horizon, at `distance` times its own.
    """

    azimuth: float
    elevation: float = 30
    distance: float = 1

    def __post_init__(self) -> None:
        _check_angles(self)
        if not 0 < self.distance <= 100:
            raise InputError(
                f"a swing's distance must be above 0 and at most 100, not {quote(self.distance)}"
            )


Viewpoint = Orbit | Pose | Swing


class RenderSpec(NamedTuple):
    """Equal render specs give equal results for a program, so they share jobs and cache entries."""

    width: int
    height: int
    quality: Quality = "fast"
    png: bool = False
    seed: int = 0
    time: float = 0
    cameras: tuple[Viewpoint, ...] = ()
    outputs: tuple[OutputKind, ...] = ()
    turntable_frames: int = _TURNTABLE_FRAMES
    capture: Capture = "auto"
    cache: bool = True
    backdrop: bool = True

    @classmethod
    def of(cls, options: pb.RenderOptions) -> Self:
        if options.encoding not in (0, picture_pb2.ENCODING_PNG, picture_pb2.ENCODING_RGB):
            raise InputError("encoding must be ENCODING_PNG or ENCODING_RGB")
        width = options.width or 256
        return cls(
            width,
            options.height or width,
            _enum_name(pb.Quality, options.quality),
            options.encoding != picture_pb2.ENCODING_RGB,
            options.seed,
            options.time,
            tuple(map(_camera_of, options.cameras)),
            tuple(_enum_name(pb.OutputKind, kind) for kind in options.outputs),
            options.turntable_frames or _TURNTABLE_FRAMES,
            _enum_name(pb.Capture, options.capture),
            not options.skip_cache,
            not options.skip_backdrop,
        ).checked()

    def checked(self) -> Self:
        """The same render spec in its one canonical form. Raises InputError naming what is out of range."""
        low, high = limits.MIN_RENDER_SIDE, limits.MAX_RENDER_SIDE
        if not (low <= self.width <= high and low <= self.height <= high):
            raise InputError(
                f"width and height must be from {low} to {high} pixels, not {self.width}×{self.height}"
            )
        words = [("quality", self.quality, Quality), ("capture", self.capture, Capture)]
        for what, word, allowed in [*words, *(("output", kind, OutputKind) for kind in self.outputs)]:
            if word not in get_args(allowed):
                raise InputError(unknown(what, word, get_args(allowed)))
        _check("seed", self.seed, 0, 2**32 - 1)
        _check("time", self.time, 0, limits.MAX_CLOCK_SECONDS)
        _check("turntable_frames", self.turntable_frames, 2, limits.MAX_TURNTABLE_FRAMES)
        _check("the number of cameras", len(self.cameras), 0, limits.MAX_CAMERAS)
        if not all(isinstance(camera, Viewpoint) for camera in self.cameras):
            raise InputError("each camera must be an Orbit, a Pose or a Swing")
        if self.all_pixels > limits.MAX_PIXELS_PER_PROGRAM:
            raise InputError(
                f"one program's images may hold {limits.MAX_PIXELS_PER_PROGRAM:,} pixels in all, and these "
                f"would hold {self.all_pixels:,}: ask for a smaller size, or fewer views or frames"
            )
        automatic: Quality = "fine" if max(self.width, self.height) > _LARGEST_FAST_SIDE else "fast"
        return self._replace(
            quality=automatic if self.quality == "auto" else self.quality,
            outputs=tuple(sorted(set(self.outputs))),
        )

    @property
    def pixels(self) -> int:
        return self.width * self.height

    @property
    def all_pixels(self) -> int:
        """In all the images of one program."""
        each_view = 1 + ("depth" in self.outputs) + ("ids" in self.outputs)
        frames = self.turntable_frames if "turntable" in self.outputs else 0
        return self.pixels * ((1 + len(self.cameras)) * each_view + frames)

    @property
    def effort(self) -> float:
        """The factor by which time limits grow for large outputs."""
        return 1 + self.all_pixels / (4 * limits.MIB)

    @property
    def quick(self) -> bool:
        """Whether a level with this render spec is cheap enough not to delay the jobs behind it."""
        return not (self.cameras or self.outputs) and self.pixels <= _LARGEST_QUICK_PIXELS

    @property
    def batchable(self) -> bool:
        """The same for a plain snippet, which may also have extra views and a mesh."""
        views = 1 + len(self.cameras)
        fits = views * self.height <= ATLAS_ROWS and views * self.pixels <= _LARGEST_QUICK_PIXELS
        return fits and set(self.outputs) <= {"mesh"}

    @property
    def drawn(self) -> Self:
        """The render spec that the browser is given: for a draft, a smaller one."""
        if self.quality != "draft":
            return self
        return self._replace(
            width=math.ceil(self.width / 2), height=math.ceil(self.height / 2), quality="fast"
        )

    def to_message(self) -> pb.RenderOptions:
        return pb.RenderOptions(
            width=self.width,
            height=self.height,
            quality=number_of(pb.Quality, self.quality),
            encoding=picture_pb2.ENCODING_PNG if self.png else picture_pb2.ENCODING_RGB,
            seed=self.seed,
            time=self.time,
            cameras=map(_camera_message, self.cameras),
            outputs=[number_of(pb.OutputKind, kind) for kind in self.outputs],
            turntable_frames=self.turntable_frames,
            capture=number_of(pb.Capture, self.capture),
            skip_cache=not self.cache,
            skip_backdrop=not self.backdrop,
        )


def _check(what: str, value: float, low: float, high: float) -> float:
    if not low <= value <= high:
        raise InputError(f"{what} must be from {low:,.0f} to {high:,.0f}, not {quote(value)}")
    return float(value)


def _check_angles(camera: Orbit | Swing) -> None:
    _check("a camera's azimuth", camera.azimuth, -3600, 3600)
    _check("a camera's elevation", camera.elevation, -90, 90)


def _enum_name(enum: Any, number: int) -> Any:
    """An unknown number stays as it is, for `checked` to name."""
    return word_of(enum, number) or number or "auto"


def _camera_of(message: pb.Camera) -> Viewpoint:
    fov, orbit, pose, swing = message.fov or _FOV, message.orbit, message.pose, message.swing
    if message.HasField("swing"):
        return Swing(swing.azimuth, swing.elevation, swing.distance or 1)
    if message.HasField("pose"):
        return Pose(tuple(pose.position), tuple(pose.target) or (0, 0, 0), fov)  # type: ignore[arg-type]
    return Orbit(orbit.azimuth, orbit.elevation, orbit.distance or None, fov)


def _camera_message(camera: Viewpoint) -> pb.Camera:
    if isinstance(camera, Swing):
        return pb.Camera(swing=pb.Swing(**asdict(camera)))
    if isinstance(camera, Pose):
        return pb.Camera(pose=pb.Pose(position=camera.position, target=camera.target), fov=camera.fov)
    orbit = pb.Orbit(azimuth=camera.azimuth, elevation=camera.elevation, distance=camera.distance or 0)
    return pb.Camera(orbit=orbit, fov=camera.fov)
