"""`towerforge build` of one picture with no stack running, against another checkout's."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import timing
from benchmarks.reading.cases import held_out_view
from benchmarks.services import rendering_stack
from towerforge import Client

_PACKAGE_FOLDERS = ("services", "renderer_svc", "reward_svc", "trainer", "orchestrator")


def build(checkout: Path, pictures: list[Path], number: int) -> int:
    """Both checkouts run on this Python and its libraries."""
    path = os.pathsep.join(str(checkout.resolve() / folder) for folder in _PACKAGE_FOLDERS)
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "towerforge", "build", str(pictures[number]), "--out", out]
        subprocess.run(command, check=True, capture_output=True, env=os.environ | {"PYTHONPATH": path})
    return 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, nargs="?", help="a checkout in which `make setup` has been run")
    checkouts = {"this checkout": Path(__file__).parent.parent}
    if other := parser.parse_args().other:
        checkouts = {str(other): other} | checkouts
    with tempfile.TemporaryDirectory() as folder:
        pictures = [Path(folder, f"view-{number}.png") for number in range(timing.ROUNDS + 1)]
        with rendering_stack() as (stack, _), Client(stack.address_of("reward")) as client:
            for number, path in enumerate(pictures):
                level, shape = held_out_view(number)
                path.write_bytes(client.render([level], size=shape, quality="fine")[0].png())
        measured = timing.rates({name: partial(build, path, pictures) for name, path in checkouts.items()})
    print("\nA view, built from cold")
    for name, rate in measured.items():
        print(f"  {name:<52}{1 / rate:>8.1f} s{next(iter(measured.values())) / rate:>7.2f}× as long")


if __name__ == "__main__":
    main()
