"""The trainer as a gRPC service."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial

from towerforge.client.configured import access_of, client_of
from towerforge.errors import InputError
from towerforge.limits import MIB
from towerforge.rpc.channels import is_serving, open_async_channel
from towerforge.rpc.serving import Service
from towerforge.settings import Settings
from towerforge_trainer.inference import Inference
from towerforge_trainer.inference_servicer import InferenceServicer
from towerforge_trainer.training import hardware


@asynccontextmanager
async def open_trainer(settings: Settings, port: int) -> AsyncIterator[Service]:
    """With a renderer in place of a reward service, it only builds levels."""
    address, only_builds = settings.reward.address or settings.renderer.address, not settings.reward.address
    if address is None or not (only_builds or settings.redis.url):
        raise InputError("the trainer needs reward.address and redis.url")
    device = hardware.prepare(settings.trainer)

    with client_of(address, settings, renderer=only_builds) as client:
        async with open_async_channel(address, access_of(settings, only_builds)) as channel:

            async def healthy() -> bool:
                return bool(await is_serving(channel, timeout=2))

            inference = Inference(settings, client, device)
            if only_builds:
                # gRPC answers the calls about runs with UNIMPLEMENTED.
                yield Service([InferenceServicer(inference)], healthy)  # type: ignore[abstract]
                return

            # `towerforge build` would wait for these imports.
            from towerforge.stores.connection import connect
            from towerforge.stores.replay import ReplayStore
            from towerforge_trainer.run_servicer import RunServicer
            from towerforge_trainer.runs.manager import Manager

            with closing(connect(settings)) as redis:
                replay = ReplayStore(redis, settings.trainer.replay_mb * MIB)
                manager = Manager(settings, address, replay, device)
                if settings.trainer.resume:
                    manager.resume_interrupted()
                servicer = RunServicer(manager, inference)
                loops = [partial(servicer.preload, healthy)]
                yield Service([servicer], healthy, loops, partial(asyncio.to_thread, manager.close))
