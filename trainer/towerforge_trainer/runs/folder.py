"""A run's folder: which files it holds, and who may write to it."""

import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import filelock
import yaml
from pydantic import BaseModel, Field, ValidationError

from towerforge.errors import ConflictError, InputError, NotFoundError, TowerforgeError, quote
from towerforge.files.disk import append_line, write_atomically
from towerforge.settings import Settings
from towerforge.settings.keys import flatten, nest
from towerforge.settings.loading import to_public_data
from towerforge.settings.training import Training
from towerforge.stores.run_status import Curves, EpisodeSamples
from towerforge_trainer.training.limits import raised_limits

FORMAT = 1
LIVE_KEYS = (
    "training.rl.learning_rate",
    "training.rl.entropy_bonus",
    "training.preset",
    "reward.weights.",
    "log.level",
)
"""What may change while a run is under way. One that ends in a dot is a whole section."""

_SETTINGS_HEADER = f"# While the run is under way, edits of these take effect: {', '.join(LIVE_KEYS)}\n"
# These say how one start of a stack was wired, and would be wrong for the next.
_WIRING = (
    "server.",
    "security.",
    "orchestrator.",
    "redis.url",
    "redis.password",
    "reward.address",
    "trainer.address",
    "trainer.resume",
    "trainer.runs_dir",
    "trainer.proposer.url",
    "trainer.proposer.api_key",
    "data_dir",
)

State = Literal["running", "finished", "stopped", "failed"]


class Manifest(BaseModel):
    """`run.json`, which makes a folder a run."""

    format: int = FORMAT
    id: str = Field(default_factory=lambda: secrets.token_hex(4))
    """Tells it from other runs of its name in a shared replay store."""
    state: State
    """A run whose trainer was killed or shut down still says "running"."""
    error: str = ""
    training: Training
    """As it was last given."""
    given: dict[str, str] = {}
    """The same for the settings that can change while it runs."""
    weights: dict[str, float] | None = None
    """The reward's weights that were given for this run. The first release did not record them."""
    changes: dict[str, str] = {}
    """What was changed since, while the run was under way."""
    adapts: list[str] = []
    """For a run on the user's pictures: their folder, and the run that it started from."""
    tries: int = 0
    """How many times in a row it was resumed from the checkpoint `tried_from`, after its trainer died."""
    tried_from: str = ""
    task_preset: str | None = None
    """The preset of a task that has its own. The first release did not record it."""
    held_out_levels: int | None = None
    """As measured, which is fewer than `training` asks for if the user's targets are few."""

    @property
    def preset(self) -> str:
        """The latest. Empty for the service's own weights."""
        if self.task_preset or self.training.task == "design":
            return self.task_preset or "design"
        key, given = "training.preset", self.training.preset or ""
        # A start with another preset replaces an earlier change.
        return self.changes.get(key, given) if self.given.get(key) == given else given


class RunFolder:
    def __init__(self, runs_dir: Path, name: str) -> None:
        if name in ("", ".", "..") or "/" in name or not name.isprintable() or len(name.encode()) > 200:
            raise InputError(f"a run's name is a folder's name of at most 200 bytes, not {quote(name)}")
        self.name = name
        self.path = runs_dir / name
        self.checkpoints = self.path / "checkpoints"
        self.grids = self.path / "grids"
        self.gif = self.path / "progress.gif"
        self.report = self.path / "report.html"
        self.summary = self.path / "summary.json"
        self._status_files = [self.path / kind.file for kind in (Curves, EpisodeSamples)]
        self._manifest = self.path / "run.json"
        self._failed_manifest = self.path / ".failed.json"
        self.logs = self.path / "logs"
        self.settings = self.path / "settings.yaml"

    def manifest(self) -> Manifest | None:
        """None if this is not a run yet."""
        if not self._manifest.is_file():
            return None
        try:
            data = json.loads(self._manifest.read_bytes())
            if (found := data["format"]) != FORMAT:
                raise InputError(
                    f"{self._manifest} has format {quote(found)}, and this release reads {FORMAT}"
                )
            return Manifest.model_validate(data)
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, ValidationError):
            raise InputError(
                f"{self._manifest} is damaged, from a newer release, or not a Towerforge run's"
            ) from None

    @property
    def targets(self) -> Path | None:
        """The folder of the user's pictures, if the run adapts to such."""
        return Path(manifest.adapts[0]) if (manifest := self.manifest()) and manifest.adapts else None

    def check_fits(self, training: Training) -> None:
        """Raises unless a run with these settings can start or resume here without harming anything."""
        if (manifest := self.manifest()) is None:
            for path in (
                self.checkpoints,
                self.grids,
                self.gif,
                self.report,
                self.summary,
                self.settings,
                *self._status_files,
            ):
                # A start that failed before it was recorded may have left a link to an empty folder.
                if path.is_file() or any(path.glob("*")):
                    raise InputError(
                        f"{self.path} is not a run, and training would overwrite its {path.name}"
                    )
            return
        for key, (before, now) in _differences(manifest.training, training).items():
            if key not in (*LIVE_KEYS, *free_keys(manifest.training, training)):
                raise InputError(
                    f"{self.path} is a run with {key} = {before}, not {now}; "
                    "give the same settings to resume it, or choose another folder"
                )

    def begin(
        self, settings: Settings, uses_targets: bool = False, task_preset: str | None = None
    ) -> Manifest:
        """Marks the run as under way."""
        own = settings.trainer
        adapts = [str(path or "") for path in (own.targets, own.base_model) if own.targets and uses_targets]
        if (manifest := self.manifest()) is None:
            self._link(self.checkpoints, settings.trainer.checkpoint_dir)
            self._link(self.logs, settings.trainer.log_dir)
            manifest = Manifest(state="running", training=settings.training, adapts=adapts)
        if manifest.adapts != adapts:
            given = zip(("--targets", "--model"), manifest.adapts, strict=False)
            options = " ".join(f"{option} {path}" for option, path in given if path) or "no --targets"
            raise InputError(
                f"{self.path} was started with {options}; give the same, or choose another folder"
            )
        now: dict[str, object] = {"state": "running", "error": "", "training": settings.training}
        now["task_preset"] = task_preset
        if manifest.weights and manifest.training.preset != settings.training.preset:
            now["weights"] = {}
        self.log("running")
        self.record(manifest := manifest.model_copy(update=now))
        return manifest

    def end(self, state: State, error: str = "") -> None:
        """If that cannot be written, the run is marked as failed, and only a failure does not raise."""
        try:
            self.amend(state=state, error=error, tries=0, tried_from="")
        except OSError:
            with suppress(OSError):
                self._failed_manifest.replace(self._manifest)
                # The replaced file may have left room for the cause.
                if state == "failed":
                    self.amend(error=error)
            if state != "failed":
                raise
        with suppress(OSError):
            self._failed_manifest.unlink(missing_ok=True)
            self.log(state, **({"error": error} if error else {}))

    @contextmanager
    def recording_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.end("failed", self.explain(error))
            raise

    def explain(self, error: Exception) -> str:
        """A run's failure, for its user."""
        if isinstance(error, TowerforgeError):
            return str(error)
        if isinstance(error, OSError):
            return f"{error.filename or self.path}: {error.strerror or error}"
        return repr(error)

    def amend(self, **fields: object) -> None:
        if manifest := self.manifest():
            self.record(manifest.model_copy(update=fields))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other trainers out. The lock goes with the process, however that ends."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(self.path / ".lock", thread_local=False).acquire(blocking=False)
        except filelock.Timeout:
            raise ConflictError(f"another trainer is working in {self.path}") from None
        except OSError as error:
            raise InputError(f"cannot write to {self.path}: {error.strerror}") from None
        with lock:
            yield

    def files(self, wanted: Sequence[str]) -> list[str]:
        """Paths from here of the regular files at or under each of `wanted`, or of all."""
        kept = [
            *self.checkpoints.glob("step-*.safetensors"),
            *self.logs.glob("*.log*"),
            *self.logs.glob("events.*"),
        ]
        inside = [file for file in self.path.rglob("*") if file.resolve().is_relative_to(self.path.resolve())]
        found = [
            file.relative_to(self.path)
            for file in sorted({*kept, *inside})
            if file.is_file() and not file.is_symlink() and not file.name.startswith(".")
        ]
        for path in wanted:
            if not any(file.is_relative_to(path) for file in found):
                raise NotFoundError(f"the run {self.name!r} has no file {quote(path)}")
        return [file.as_posix() for file in found if not wanted or any(map(file.is_relative_to, wanted))]

    def record(self, manifest: Manifest) -> None:
        if manifest.state == "running":
            # Written ahead, since a full disk allows a file to be renamed, but no new one.
            failed = {"state": "failed", "error": f"cannot write to {self.path}", "tries": 0}
            write_atomically(self._failed_manifest, manifest.model_copy(update=failed).model_dump_json())
        write_atomically(self._manifest, manifest.model_dump_json(indent=2))

    def write_settings(self, settings: Settings) -> None:
        kept = {
            key: value
            for key, value in flatten(to_public_data(settings)).items()
            if not key.startswith(_WIRING)
        }
        write_atomically(
            self.settings, _SETTINGS_HEADER + yaml.safe_dump(nest(kept), sort_keys=False, allow_unicode=True)
        )

    def log(self, event: str, **values: object) -> None:
        fields = (
            f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
            for name, value in values.items()
        )
        append_line(
            self.logs / "run.log", " ".join([f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", event, *fields])
        )

    def _link(self, own: Path, shared: Path | None) -> None:
        """Makes the folder `own` a link to one of the run's name in `shared`."""
        if shared is None or (place := shared / self.name).resolve() in (self.path.resolve(), own.resolve()):
            return
        for folder in (place, self.path):
            folder.mkdir(parents=True, exist_ok=True)
        try:
            (place / f".{own.name}-of-a-run").touch(exist_ok=False)
            own.symlink_to(place)
        except FileExistsError:
            raise InputError(
                f"{own if own.exists() else place} is in the way of the new run's {own.name}; "
                "move it, or give the run another name"
            ) from None


def free_keys(before: Training, now: Training) -> list[str]:
    """Besides the live keys, those in which a resumed run's training settings may differ from before."""
    raised = (f"training.rl.{name}" for name in raised_limits(before, now))
    return ["training.checkpoint_seconds", "training.checkpoints_kept", *raised]


def _differences(before: Training, now: Training) -> dict[str, tuple[object, object]]:
    old, new = (flatten(training.model_dump(mode="json"), "training.") for training in (before, now))
    return {key: (old[key], new[key]) for key in new if old[key] != new[key]}
