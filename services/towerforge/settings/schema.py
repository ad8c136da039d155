"""Settings of the services. Each docstring is that key's entry in the reference."""

import ipaddress
import os
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from towerforge.settings.reward import Reward
from towerforge.settings.section import AnyCase, Listed, Location, Port, Seconds, Secret, Section
from towerforge.settings.trainer import Trainer
from towerforge.settings.training import Training

Role = Literal["redis", "renderer", "reward", "trainer", "gateway"]


class Log(Section):
    level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "info"
    """The lowest level of message that services log."""


class Server(Section):
    host: str = "127.0.0.1"
    """The interface on which a service listens."""
    port: Port = 0
    """The gRPC port of a service started by itself. 0 takes a free one."""
    metrics_port: Port = 0
    """A service's port for `/metrics` and `/healthz`. 0 takes a free one."""
    published_on: str | None = None
    """The address on which a container or proxy publishes the port. Unset: `host`."""
    advertise: str | None = None
    """The host by which renderers reach this reward service. Unset: `host`, or the machine's name."""
    stop_seconds: Seconds = 10
    """How long a stopping service lets its calls finish."""

    @property
    def local_host(self) -> str:
        """The host by which this machine reaches the service."""
        if self.host in ("0.0.0.0", "::"):
            return "127.0.0.1"
        return f"[{self.host}]" if ":" in self.host else self.host


class Security(Section):
    token: Secret | None = Field(None, repr=False)
    """Every call but health checks must carry it. Unset, a stack makes one. Set it to go beyond loopback."""
    generated_token: Secret | None = Field(None, repr=False)
    """The token that a local stack generated and passes to its services. They never send it elsewhere."""
    renderer_token: Secret | None = Field(None, repr=False)
    """A renderer's credential, for frames and job keys only. Unset: made from `token`, or at random."""
    tls_dir: Location | None = None
    """A folder from `deploy/make-certificates`. The gateway and every gRPC port then speak TLS."""


class Redis(Section):
    url: str | None = Field(
        None, pattern=r"^(redis|rediss|unix)://", title="a redis://, rediss:// or unix:// URL"
    )
    """The job queue and replay store. Unset, a local stack starts its own, and a lone service uses none."""
    password: Secret | None = Field(None, repr=False)
    """The password of Redis's default user. Unset, a stack makes one at random for its own Redis."""
    memory_mb: int = Field(512, ge=16)
    """The memory limit of a stack's own Redis."""


class Queue(Section):
    job_size: int = Field(32, ge=1, le=256)
    """The most programs in one render job."""
    max_jobs: int = Field(1024, ge=1)
    """The most jobs in each of the queue's streams. Past it, callers get RESOURCE_EXHAUSTED."""
    lease_seconds: Seconds = 5
    """How long a silent renderer keeps a job before another may take it."""
    max_deliveries: int = Field(3, ge=1, le=100)
    """How many renderers may crash on a job of one program before that program gets a `crash` error."""


class Renderer(Section):
    address: str | None = None
    """host:port of a renderer, for a trainer that only builds levels. A stack without a reward sets it."""
    replicas: int = Field(1, ge=1, le=64)
    """How many renderers a local stack starts."""
    browser: Location | None = None
    """Chromium's executable. Unset: the one on PATH, or else Playwright's own."""
    backend: Annotated[Literal["auto", "egl", "swiftshader", "proxy"], AnyCase] = "auto"
    """`auto` tries EGL (a GPU, or Mesa) and then SwiftShader. `proxy` sketches levels with no browser."""
    deliver_to: str | None = None
    """host:port that takes all frames, for a renderer that cannot reach each reward replica."""
    draw_seconds: Seconds = 5
    """How long an atlas may take before the browser counts as hung. Large pictures get more."""
    cache_mb: int = Field(64, ge=0)
    """Memory for recent results, which answer a repeated request without drawing."""
    sandboxes: int = Field(2, ge=1, le=64)
    """How many programs one renderer runs at once. Each has a browser, and one more stands by."""
    program_seconds: Seconds = 5
    """The CPU time that one program may use. Large outputs get more."""
    program_memory_mb: int = Field(768, ge=64)
    """The memory that one program may take. Large pictures get more."""
    packages: Location | None = None
    """A folder in which you have run `npm install`. Programs can load its packages as well."""
    shader_cache: bool = True
    """Keeps compiled shaders on disk. It applies where the graphics process can be confined with them."""
    allow_unconfined: bool = False
    """Runs programs even where Chromium's sandbox cannot start. Only for code that you trust."""


class Gateway(Section):
    port: Port = 0
    """The gateway's HTTP port. 0 takes a free one, which `towerforge up` uses again the next time."""
    hosts: Annotated[tuple[str, ...], Listed] = ()
    """Host names by which it may be called, besides `localhost`, `towerforge` and addresses in numbers."""


class Autoscale(Section):
    enabled: bool = False
    """Whether renderers are added and removed according to the queue's wait."""
    min_renderers: int = Field(1, ge=1, le=256)
    """The fewest renderers."""
    max_renderers: int = Field(4, ge=1, le=256)
    """The most renderers."""
    wait_seconds: Seconds = 0.5
    """The wait of the oldest untaken job above which the queue counts as behind."""
    busy_seconds: Seconds = 10
    """How long the queue must stay behind before one renderer is added."""
    calm_seconds: Seconds = 120
    """How long the wait must stay below a tenth of `wait_seconds` before one is removed."""
    hold_seconds: Seconds = 3600
    """How long autoscaling pauses after the number of renderers is changed by hand."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_renderers > self.max_renderers:
            raise ValueError("min_renderers must be at most max_renderers")
        return self


class Orchestrator(Section):
    address: str | None = None
    """The orchestrator's host:port, for the studio's Stack page. A stack sets it for its own gateway."""
    backend: Annotated[Literal["local", "docker"], AnyCase] = "local"
    """`local` starts child processes. `docker` manages the containers of its own compose project."""
    roles: Annotated[tuple[Role, ...], Listed, Field(min_length=1)] = get_args(Role)
    """The services that it manages. Each command sets this to what it needs."""
    reward_port: Port = 0
    """The reward service's port under `towerforge up`. 0 takes a free one."""
    hung_seconds: Seconds = 10
    """How long a replica may neither answer nor make progress before it is restarted."""
    autoscale: Autoscale = Autoscale()


def _data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share") / "towerforge"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


class Settings(Section):
    data_dir: Location = Field(default_factory=_data_dir)
    """What commands share: ratings, presets, levels, targets, and running stacks with their tokens."""
    kit: Location | None = None
    """A kit's file, or the folder of its `kit.json`. Programs can then name it, and runs train on it."""
    log: Log = Log()
    server: Server = Server()
    security: Security = Security()
    redis: Redis = Redis()
    queue: Queue = Queue()
    renderer: Renderer = Renderer()
    reward: Reward = Reward()
    trainer: Trainer = Field(default_factory=Trainer)
    training: Training = Training()
    gateway: Gateway = Gateway()
    orchestrator: Orchestrator = Orchestrator()

    @model_validator(mode="after")
    def _public_address_has_token(self) -> Self:
        address = self.server.published_on or self.server.host
        if not (self.security.token or _is_loopback(address)):
            raise ValueError(
                f"{address} is for other machines, so a token is needed that their callers know: "
                "set security.token (TOWERFORGE_SECURITY__TOKEN), or stay on 127.0.0.1"
            )
        return self

    @model_validator(mode="after")
    def _replay_fits(self) -> Self:
        if self.redis.url is None and self.trainer.replay_mb > self.redis.memory_mb // 2:
            raise ValueError(
                f"trainer.replay_mb must be at most half of redis.memory_mb, so {self.redis.memory_mb // 2}"
            )
        return self
