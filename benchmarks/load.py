"""Valid programs on a starved machine, and many callers against few. Needs Linux."""

import argparse
import asyncio
import os
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import programs
from benchmarks.busy_loops import busy_loops
from benchmarks.services import rendering_stack
from benchmarks.tables import print_table
from towerforge import AsyncClient, Client, UnavailableError

SIDE = 128
LOOPS_PER_CORE = 20
GROUP_SIZE = 8
FEW_CALLERS = 8
SOLAR_SYSTEM = Path(__file__).parent.parent / "examples/solar-system.html"


def valid_program(number: int) -> str:
    """In turn: the example page, a generated page and two snippets."""
    if number % 4 == 0:
        return SOLAR_SYSTEM.read_text()
    return (programs.page if number % 4 == 1 else programs.snippet)(f"load/{number}")


def starvation(first: int, tries: int, sandboxes: int, seconds: float) -> bool:
    """Whether no program was blamed."""
    cores, stop_at = os.sched_getaffinity(0), time.monotonic() + seconds

    def outcome(number: int) -> str:
        if time.monotonic() > stop_at:
            return "not tried"
        try:
            (render,) = client.render([valid_program(number)], size=SIDE, cache=False)
        except UnavailableError:
            return "outage"
        if render.error:
            print(f"program {number}: {render.error.kind}: {render.error}", flush=True)
        return "blamed" if render.error else "drawn"

    def seconds_each(numbers: range, outcomes: Counter[str]) -> float:
        start = time.perf_counter()
        outcomes.update(pool.map(outcome, numbers))
        return (time.perf_counter() - start) / (len(numbers) - outcomes["not tried"] or 1)

    with (
        rendering_stack(f"renderer.sandboxes={sandboxes}") as (stack, _),
        ThreadPoolExecutor(2 * sandboxes) as pool,
        Client(stack.address_of("reward")) as client,
    ):
        counts: Counter[str] = Counter()
        # The first round starts the sandboxes.
        _, quiet = (seconds_each(range(4 * sandboxes), Counter()) for _ in range(2))
        with busy_loops(LOOPS_PER_CORE * len(cores), cores):
            starved = seconds_each(range(first, first + tries), counts)
        restarts = sum(replica.restarts for replica in stack.replicas())
    outcomes = [counts[name] for name in ("drawn", "outage", "blamed")]
    print_table(
        ["Busy loops", "Tries", "Drawn", "Outages", "Blamed", "Restarts", "Times slower"],
        [[LOOPS_PER_CORE * len(cores), sum(outcomes), *outcomes, restarts, starved / quiet]],
    )
    return not counts["blamed"]


async def delivery_times(address: str, name: str, callers: int, groups_each: int) -> list[float]:
    """When each group came back whole, in seconds from the start. Every caller has a client of its own."""
    start, times = time.perf_counter(), []

    async def call(caller: int) -> None:
        async with AsyncClient(address) as client:
            for group in range(groups_each):
                sources = [programs.snippet(f"{name}/{caller}/{group}/{n}") for n in range(GROUP_SIZE)]
                try:
                    scores = await client.score(sources, programs.snippet("target"), hidden_views=0)
                except UnavailableError as error:
                    print(f"caller {caller}: {error}", flush=True)
                else:
                    if not any(score.error for score in scores):
                        times.append(time.perf_counter() - start)

    await asyncio.gather(*map(call, range(callers)))
    return times


def many_callers(callers: int) -> bool:
    """Whether every group was delivered. Few callers run before and after the many, against drift."""
    few = FEW_CALLERS, 3
    rounds = {"warm-up": (FEW_CALLERS, 1), "before": few, "many": (callers, 1), "after": few}
    with rendering_stack() as (stack, _):
        address = stack.address_of("reward")
        times = {name: asyncio.run(delivery_times(address, name, *size)) for name, size in rounds.items()}
    del times["warm-up"]
    rates = {name: GROUP_SIZE * len(each) / max(each, default=1) for name, each in times.items()}
    usual = statistics.fmean([rates["before"], rates["after"]])
    print_table(
        ["Callers", "Groups delivered", "First, s", "Median, s", "Last, s", "Scores a second", "Ratio"],
        (
            [
                rounds[name][0],
                f"{len(each)} of {rounds[name][0] * rounds[name][1]}",
                *(pick(each or [0.0]) for pick in (min, statistics.median, max)),
                rates[name],
                rates[name] / usual,
            ]
            for name, each in times.items()
        ),
    )
    return len(times["many"]) == callers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tries", type=int, default=200, help="programs under starvation; 0 skips that")
    parser.add_argument("--first", type=int, default=0, help="the first one's number, for a run in parts")
    parser.add_argument(
        "--sandboxes", type=int, default=2, help="more finish the tries sooner, no less starved"
    )
    parser.add_argument("--seconds", type=float, default=3600, help="after which no further try begins")
    parser.add_argument("--callers", type=int, default=128, help="how many are many; 0 skips that")
    given = parser.parse_args()
    unblamed = not given.tries or starvation(given.first, given.tries, given.sandboxes, given.seconds)
    delivered = not given.callers or many_callers(given.callers)
    if not (unblamed and delivered):
        raise SystemExit("a valid program was blamed, or a group was lost")


if __name__ == "__main__":
    main()
