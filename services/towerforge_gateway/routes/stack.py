"""The stack's replicas, queue and settings. Their clients block, so these run in threads."""

from typing import Literal

from fastapi import APIRouter

from towerforge.client import orchestrator
from towerforge.client.settings import settings_at
from towerforge_gateway.json_types import Body
from towerforge_gateway.upstream import Context

router = APIRouter(tags=["stack"])


class Replica(Body):
    name: str
    role: str
    state: Literal["starting", "serving", "unhealthy", "down"]
    address: str
    """Empty for Redis, whose address may hold its password."""
    metrics: str
    pid: int | None
    restarts: int


class Replicas(Body):
    replicas: list[Replica]


class Queue(Body):
    jobs: int
    """Waiting or being drawn."""
    wait_seconds: float
    """How long the oldest job that no renderer has taken has waited."""


class ServiceSettings(Body):
    settings: dict[str, str]
    """By dotted key, as `--set` takes them, with secrets masked."""


@router.get("/replicas")
def list_replicas(context: Context) -> Replicas:
    """Every replica as the watchdog last saw it."""
    found = map(orchestrator.replica_data, orchestrator.list_replicas(context.orchestrator, context.settings))
    shown = (each | {"address": ""} if each["role"] == "redis" else each for each in found)
    return Replicas(replicas=[Replica(**each) for each in shown])


@router.get("/queue")
def get_queue(context: Context) -> Queue:
    """The render queue."""
    return Queue.model_validate(
        orchestrator.get_queue(context.orchestrator, context.settings), from_attributes=True
    )


@router.get("/settings")
def get_settings(context: Context, service: Literal["reward", "trainer"] = "reward") -> ServiceSettings:
    """The settings with which a service was started."""
    address = context.reward_address if service == "reward" else context.trainer_address
    return ServiceSettings(settings=dict(sorted(settings_at(address, context.settings).items())))
