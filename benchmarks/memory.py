"""The stack's memory after 100,000 renders, against that after 10,000."""

import argparse
import contextlib
import statistics

import psutil

from benchmarks import programs
from benchmarks.latency import level, looped_level
from benchmarks.services import rendering_stack
from towerforge import Client
from towerforge.limits import MIB

RENDERS = 100_000
STEP = 250
# Browsers collect their garbage in waves, so a figure is the mean over the 5,000 renders before it.
WINDOW = 20


def proportional_memory() -> int:
    """Of all services and browsers, counting shared pages once."""
    total = 0
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--run", type=int, default=10, metavar="PERCENT", help="the share that needs a sandbox"
    )
    share = parser.parse_args().run
    run = [programs.snippet] * 3 + [programs.page, looped_level]
    readings, first = [], 0.0
    print(f"\nMemory over distinct programs at 96 px, of which {share}% need a sandbox")
    with rendering_stack() as (stack, _), Client(stack.address_of("reward")) as client:
        for done in range(STEP, RENDERS + 1, STEP):
            numbers = range(done - STEP, done)
            sources = [
                (run[n % len(run)] if n % STEP < share * STEP / 100 else level)(str(n)) for n in numbers
            ]
            for render in client.render(sources, size=96):
                if render.error:
                    raise render.error
            readings.append(proportional_memory())
            if done % 10_000 == 0:
                now = statistics.mean(readings[-WINDOW:])
                first = first or now
                print(f"  after {done:>7,}{now / MIB:>7.0f} MiB{now / first:>7.2f}×", flush=True)


if __name__ == "__main__":
    main()
