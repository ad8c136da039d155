"""Gets a command the services it needs: a running stack's, or its own for as long as it runs."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from towerforge.cli.terminal.output import messages, notify
from towerforge.client import Client
from towerforge.client.configured import client_of
from towerforge.client.orchestrator import list_replicas
from towerforge.client.settings import settings_at
from towerforge.client.trainer import TrainerClient
from towerforge.errors import NotFoundError, TowerforgeError
from towerforge.files.disk import append_line
from towerforge.processes.stack import LocalStack, LogRecord, running_stacks
from towerforge.settings import Settings, with_changes
from towerforge.settings.reward import Weights
from towerforge.settings.schema import Role
from towerforge.v1.orchestrator_pb2 import Replica

SCORING: Sequence[Role] = ("redis", "renderer", "reward")
_BUILDING: Sequence[Role] = ("renderer", "trainer")


@contextmanager
def local_stack(
    settings: Settings,
    roles: Sequence[Role],
    on_log: Callable[[LogRecord], None] = lambda _: None,
    reward_port: int = 0,
    on_serving: Callable[[Replica, Settings], None] = lambda *_: None,
) -> Iterator[LocalStack]:
    """The services' warnings are shown, each only once."""
    shown = set()

    def show(record: LogRecord) -> None:
        on_log(record)
        event, level = str(record["event"]), record["level"]
        if event not in shown and (level in ("warning", "error") or record.get("notice")):
            shown.add(event)
            notify("note" if level == "info" else "warning", event)

    with ExitStack() as resources:
        with messages.status("Starting the services"):
            stack = resources.enter_context(LocalStack(settings, roles, show, reward_port, on_serving))
        yield stack


@contextmanager
def client_for(settings: Settings, roles: Sequence[Role]) -> Iterator[Client]:
    """A client of the stack at `reward.address`, or else of the last of `roles`, started here."""
    if address := settings.reward.address:
        with client_of(address, settings) as client:
            yield client
        return
    with (
        local_stack(settings, roles) as stack,
        client_of(
            stack.address_of(roles[-1]), stack.client_settings, renderer=roles[-1] == "renderer"
        ) as client,
    ):
        yield client


@contextmanager
def scoring_stack(settings: Settings) -> Iterator[Settings]:
    """Settings whose `reward.address` is served: as given, or else by services started here."""
    if settings.reward.address:
        yield settings
        return
    with local_stack(settings, SCORING) as stack:
        yield with_changes(stack.client_settings, [f"reward.address={stack.address_of('reward')}"])


def trainer_roles(settings: Settings) -> list[Role]:
    return ["redis", "trainer"] if settings.reward.address else [*SCORING, "trainer"]


def serving_runs_beside(settings: Settings, run: Path) -> Settings:
    return with_changes(settings, [f"trainer.runs_dir={run.resolve().parent}", "trainer.resume=false"])


def run_name(model: Path) -> str:
    """The name by which `trainer_of` knows the run in the folder `model`."""
    if not (model / "checkpoints").is_dir():
        raise NotFoundError(
            f"{model} is not a trained run; `towerforge demo` or `towerforge train` makes one"
        )
    return model.resolve().name


def trainer_of(settings: Settings, model: Path) -> AbstractContextManager[TrainerClient]:
    """A trainer of this command's own, for the run in the folder `model`."""
    return _own_trainer(serving_runs_beside(settings, model))


def running_trainer(settings: Settings, beside: str | None = None) -> str | None:
    """The address of the trainer in the settings, or of a local stack's, perhaps `beside` a reward."""
    for stack in () if settings.trainer.address else running_stacks(settings):
        with suppress(TowerforgeError):
            addresses = {replica.role: replica.address for replica in list_replicas(stack, settings)}
            only_builds = addresses.keys() == set(_BUILDING)
            if "trainer" in addresses and not only_builds and beside in (None, addresses.get("reward")):
                return addresses["trainer"]
    return settings.trainer.address


def any_trainer(settings: Settings, scores: bool = True) -> AbstractContextManager[TrainerClient]:
    """The trainer of the stack at `reward.address` if it is known, or else one started here.

    Building a level with the shipped readers `scores` nothing, so no reward service is started for it.
    """
    address = settings.trainer.address
    if reward := settings.reward.address:
        address = running_trainer(settings, reward.replace("localhost", "127.0.0.1"))
    if address and _computes_as_wanted(address, settings):
        return TrainerClient(address, settings)
    settings = with_changes(settings, ["trainer.resume=false"])
    return _own_trainer(settings) if scores or reward else _own_builder(settings)


def _computes_as_wanted(address: str, settings: Settings) -> bool:
    """Whether the trainer there has the device and the threads that the settings ask for."""
    own = settings.trainer
    asked = {"trainer.device": own.device, "trainer.threads": own.threads}
    wanted = {key: str(value) for key, value in asked.items() if value not in ("auto", None)}
    return not wanted or wanted.items() <= settings_at(address, settings).items()


@contextmanager
def _own_trainer(settings: Settings) -> Iterator[TrainerClient]:
    # A run names its own terms, so the reward service need load no network.
    reward = settings.reward.model_copy(update={"weights": Weights(lpips=0)})
    with (
        local_stack(settings.model_copy(update={"reward": reward}), trainer_roles(settings)) as stack,
        TrainerClient(stack.address_of("trainer"), stack.client_settings) as trainer,
    ):
        yield trainer


@contextmanager
def _own_builder(settings: Settings) -> Iterator[TrainerClient]:
    with (
        local_stack(settings, _BUILDING, on_serving=_start_sandbox) as stack,
        TrainerClient(stack.address_of("trainer"), stack.client_settings) as trainer,
    ):
        yield trainer


def _start_sandbox(renderer: Replica, settings: Settings) -> None:
    """A level's GLB needs one, and a core is free while the trainer imports torch."""
    with suppress(TowerforgeError), client_of(renderer.address, settings, renderer=True) as client:
        client.render(["new Level()"], size=16, quality="fine", outputs=["glb"])


def append_to(path: Path) -> Callable[[LogRecord], None]:
    def append(record: LogRecord) -> None:
        # A full disk is the trainer's to report. Failing here would leave the services' pipe unread.
        with suppress(OSError):
            append_line(path, json.dumps(record))

    return append
