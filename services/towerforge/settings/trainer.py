"""The operator's settings of the trainer. Each docstring is that key's entry in the reference."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from towerforge.settings.section import Device, ImportPath, Listed, Location, Seconds, Section


class Proposer(Section):
    model: str | None = None
    """The language model that is asked for edits when training is stuck. Unset: none is asked."""
    url: str | None = Field(None, pattern=r"^https?://\S+$", title="an http:// or https:// URL")
    """An OpenAI-compatible API, such as `http://localhost:8000/v1`. Unset: transformers runs `model` here."""
    api_key: str | None = Field(None, pattern=r"^[!-~]{1,1024}$", repr=False)
    """Sent to that API as a bearer token."""
    seconds: Seconds = 60
    """How long one answer may take."""


class Trainer(Section):
    address: str | None = None
    """host:port for the gateway and `towerforge runs`. Unset: `towerforge up`'s, or `127.0.0.1:7711`."""
    resume: bool = False
    """Whether a starting trainer resumes the run that was under way when it last ended."""
    runs_dir: Location = Path("runs")
    """The folder that holds one folder for each run."""
    checkpoint_dir: Location | None = None
    """Gets a folder for each new run's checkpoints, to which the run links. Unset: they stay in the run."""
    log_dir: Location | None = None
    """The same for its logs and TensorBoard events."""
    targets: Location | None = None
    """A folder to learn from: pictures for the policy `reader`, or models or pictures for task `model`."""
    base_model: Location | None = None
    """The run that those start from. Unset: the network that is shipped."""
    art: Location | None = None
    """The folder of pictures and fonts from which runs of the task `map` compose their scenes."""
    device: Device = "auto"
    """Where the policy is trained. `auto` takes a GPU that the installed torch supports, or else the CPU."""
    threads: int | None = Field(None, ge=1, le=256)
    """Threads for the policy on a CPU. Unset: one for each core, up to 8."""
    replay_mb: int = Field(64, ge=1)
    """The replay store's budget. Past it, the oldest episodes go."""
    plugins: Annotated[tuple[ImportPath, ...], Listed] = ()
    """Policies and learning rules that requests and stored runs may name, besides those in `training`."""
    wandb_project: str | None = None
    """Sends metrics and pictures to this Weights & Biases project. Needs the extra `wandb`."""
    proposer: Proposer = Proposer()
