"""`towerforge bench` on 1,000 answers whose order is known: its ranking, its memory and its overhead."""

import argparse
import json
import random
import re
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from benchmarks.services import rendering_stack
from benchmarks.tables import print_table
from towerforge import Client
from towerforge.freeform import frozen
from towerforge.limits import MIB

NOISE = {"exact": 0, "noise-3": 0.03, "noise-10": 0.1, "noise-30": 0.3}
FOLDERS = [*NOISE, "unrelated"]


def with_noise(program: str, noise: float, rng: random.Random) -> str:
    """Scales every number that has a decimal point."""
    return re.sub(r"\d+\.\d+", lambda found: f"{float(found[0]) * rng.lognormvariate(0, noise):g}", program)


def write_answers(root: Path) -> None:
    tasks = list(frozen.tasks().values())
    for name in FOLDERS:
        (root / name).mkdir(parents=True, exist_ok=True)
        for place, task in enumerate(tasks):
            # Ten places on is the next task of the same kind and grade.
            source = task if name in NOISE else tasks[(place + 10) % len(tasks)]
            program = with_noise(str(source.target), NOISE.get(name, 0), random.Random(task.name))
            (root / name / f"{task.name}.md").write_text(f"```js\n{program}```\n")


def run_bench(root: Path, limit: int, address: str) -> tuple[Any, float, int, int]:
    """Its rows, its seconds, and the peak MiB of the command and of the services."""
    options = f"--limit={limit}", f"--out=out-{limit}", "--json", "--server", address
    command = [sys.executable, "-m", "towerforge", "bench", frozen.NAME, *FOLDERS, *options]
    start, own, services = time.perf_counter(), 0, 0
    with tempfile.TemporaryFile() as printed, psutil.Popen(command, cwd=root, stdout=printed) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                others = (
                    each for each in psutil.Process().children(recursive=True) if each.pid != process.pid
                )
                own = max(own, process.memory_info().rss)
                services = max(services, sum(each.memory_info().rss for each in others))
            time.sleep(0.2)
        printed.seek(0)
        return json.load(printed), time.perf_counter() - start, own // MIB, services // MIB


def seconds_in_python(root: Path, address: str) -> float:
    """The same scores from one call of the client, which saves nothing."""
    start = time.perf_counter()
    groups = (
        ([(root / folder / f"{name}.md").read_text() for folder in FOLDERS], task.target)
        for name, task in frozen.tasks().items()
    )
    with Client(address) as client:
        client.score_groups(groups, **frozen.REWARD)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="a new folder in which to keep the answers and reports")
    with tempfile.TemporaryDirectory() as scratch:
        write_answers(root := parser.parse_args().out or Path(scratch))
        runs: list[list[str]] = []
        for limit in (20, 200, 200):
            with rendering_stack() as (stack, _):
                rows, *cost = run_bench(root, limit, stack.address_of("reward"))
            runs.append(
                [f"{limit * len(FOLDERS)}{' again' * (len(runs) == 2)}", *(f"{each:.0f}" for each in cost)]
            )
        with rendering_stack() as (stack, _):
            baseline = seconds_in_python(root, stack.address_of("reward"))
    print_table(["Answers", "Seconds", "MiB, command", "MiB, services"], runs)
    print(f"One call from Python: {baseline:.0f} s; the command: {float(runs[1][1]) / baseline:.2f} times")
    ranking = []
    for row, worse in zip(rows, [*FOLDERS[1:], None], strict=True):
        lead = "{:.3f} to {:.3f}".format(*row["differences"][worse]["interval"]) if worse else ""
        ranking.append([row["name"], str(row["rank"]), f"{row['reward']:.3f}", lead])
    print_table(["Answers", "Rank", "Reward", "Lead over the next"], ranking)


if __name__ == "__main__":
    main()
