"""The services and stores behind the gateway, as dependencies of its routes."""

import hashlib
from contextlib import AsyncExitStack
from typing import Annotated

from fastapi import Depends, Request

from towerforge import AsyncClient
from towerforge.client.configured import client_of, credentials
from towerforge.client.pins import Pins
from towerforge.client.trainer import TrainerClient
from towerforge.errors import ConflictError
from towerforge.feedback.selection import QuestionSelector
from towerforge.feedback.store import RatingStore
from towerforge.rpc.channels import CALLER_HEADER
from towerforge.settings import Settings
from towerforge_gateway.level_store import LevelStore

# The studio's timeouts are short, since a person is waiting.
_REWARD_SECONDS = 30
_TRAINER_SECONDS = 4
_NO_TRAINER = "this gateway has no trainer; set trainer.address"


class Upstream:
    """Its clients are closed with `resources`."""

    def __init__(self, settings: Settings, reward_address: str, resources: AsyncExitStack) -> None:
        self.settings, self.reward_address = settings, reward_address
        self.reward = AsyncClient(reward_address, **credentials(settings))
        resources.push_async_exit(self.reward)
        self.pins = Pins()
        """For OpenRLHF, which cannot send a fingerprint back."""
        self.client = resources.enter_context(client_of(reward_address, settings, timeout=_REWARD_SECONDS))
        self.ratings = RatingStore(settings.data_dir)
        self.levels = LevelStore(settings.data_dir)
        self.selector = QuestionSelector(self.client, self.ratings)
        if address := settings.trainer.address:
            self._trainer = resources.enter_context(TrainerClient(address, settings))
            self._quick_trainer = resources.enter_context(TrainerClient(address, settings, _TRAINER_SECONDS))

    def trainer(self, quick: bool = False) -> TrainerClient:
        """`quick` is for the studio's calls that return at once."""
        if not self.settings.trainer.address:
            raise ConflictError(_NO_TRAINER)
        return self._quick_trainer if quick else self._trainer

    @property
    def trainer_address(self) -> str:
        if not self.settings.trainer.address:
            raise ConflictError(_NO_TRAINER)
        return self.settings.trainer.address

    @property
    def orchestrator(self) -> str:
        if not self.settings.orchestrator.address:
            raise ConflictError("this gateway has no orchestrator to ask; set orchestrator.address")
        return self.settings.orchestrator.address


async def _upstream(request: Request) -> Upstream:
    return request.app.state.upstream


async def _reward(request: Request) -> AsyncClient:
    """The client for this caller, whose header or address identifies its fair share of the renderers."""
    caller = request.headers.get(CALLER_HEADER) or (request.client.host if request.client else "")
    return request.app.state.upstream.reward._for_caller(hashlib.sha256(caller.encode()).hexdigest())


async def _trainer(request: Request) -> TrainerClient:
    return request.app.state.upstream.trainer()


Context = Annotated[Upstream, Depends(_upstream)]
Reward = Annotated[AsyncClient, Depends(_reward)]
Trainer = Annotated[TrainerClient, Depends(_trainer)]
