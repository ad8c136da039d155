"""How busy reward replicas keep one GPU. Each has a process of callers to itself."""

import asyncio
import itertools
import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import torch

from benchmarks import backbones
from benchmarks.services import rendering_stack
from towerforge import AsyncClient, Client
from towerforge.levels import generate_level
from towerforge.media.pictures import Pixels
from towerforge.processes.stack import LocalStack
from towerforge.processes.system import usable_cores
from towerforge.settings import load_settings

SIDE = 128
CANDIDATES = 8
GROUPS_IN_FLIGHT = 96
WARM_UP_SECONDS, SECONDS = 5, 5


def _pairs_scored(address: str, pictures: list[Pixels], start: float) -> int:
    """Keeps one replica loaded. Counts what it scores in the `SECONDS` from `start`."""
    random = np.random.default_rng()

    async def caller(client: AsyncClient) -> int:
        count = 0
        while time.time() < start + SECONDS:
            target, *candidates = (pictures[n] for n in random.integers(len(pictures), size=1 + CANDIDATES))
            # So that no target is in the service's cache.
            (target := target.copy())[SIDE // 2, :4] = random.integers(256, size=(4, 3))
            scores = await client.score(candidates, target, terms=("ssim", "lpips"))
            count += len(scores) * (start <= time.time() < start + SECONDS)
        return count

    async def callers() -> int:
        async with AsyncClient(address) as client:
            return sum(await asyncio.gather(*(caller(client) for _ in range(GROUPS_IN_FLIGHT))))

    return asyncio.run(callers())


def _utilisation(start: float) -> float:
    """The share of the time in which a kernel ran, as the driver counts it."""
    time.sleep(max(0, start - time.time()))
    samples = []
    while time.time() < start + SECONDS:
        samples.append(torch.cuda.utilization() / 100)
        time.sleep(0.1)
    return statistics.fmean(samples)


def main() -> None:
    # A replica and its callers each take a core.
    most = max(1, usable_cores() // 2)
    counts = sorted({min(count, most) for count in (1, 2, 4, 8)})
    with rendering_stack() as (stack, _), Client(stack.address_of("reward")) as client:
        pictures = [each.pixels for each in client.render(list(map(generate_level, range(256))), size=SIDE)]

    settings = load_settings(assignments=[f"reward.lpips_trunk={backbones.backbone_file()}", "redis.url="])
    with ExitStack() as resources:
        with ThreadPoolExecutor(counts[-1]) as starting:
            stacks = [LocalStack(settings, ["reward"]) for _ in range(counts[-1])]
            addresses = [each.address_of("reward") for each in starting.map(resources.enter_context, stacks)]
        pool = resources.enter_context(ProcessPoolExecutor(counts[-1], multiprocessing.get_context("spawn")))
        list(pool.map(time.sleep, [1] * counts[-1]))
        title = f"SSIM + LPIPS at {SIDE} px on {torch.cuda.get_device_name()}"
        print(f"\n{title}, {CANDIDATES} candidates for each target ({usable_cores()} cores, {SECONDS} s)")
        for count in counts:
            start = time.time() + WARM_UP_SECONDS
            scored = pool.map(_pairs_scored, addresses[:count], *map(itertools.repeat, (pictures, start)))
            busy = _utilisation(start)
            print(f"  replicas: {count}{sum(scored) / SECONDS:>10.0f} pairs/s, the GPU busy {busy:.0%}")


if __name__ == "__main__":
    main()
