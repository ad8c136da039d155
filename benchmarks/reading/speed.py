"""How long `towerforge build` takes, from its start to its end, beside `towerforge render` of the result."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.drawings import STYLES, drawn
from benchmarks.reading.cases import held_out_view
from benchmarks.tables import print_table
from towerforge import Client
from towerforge.processes.stack import LocalStack
from towerforge.settings import load_settings

_COLD_ROUNDS = 3


def seconds(*arguments: object) -> float:
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "towerforge", *map(str, arguments)], check=True, capture_output=True
    )
    return time.perf_counter() - began


def row(name: str, pictures: list[Path], *server: str) -> tuple[object, ...]:
    out = pictures[0].with_name(name)
    alone = [seconds("build", picture, "--out", out, *server) for picture in pictures]
    together = seconds("build", *pictures, "--out", out, *server) / len(pictures)
    drew = statistics.median(
        seconds("render", out / p.stem / "level.js", "--out", out, *server) for p in pictures[:3]
    )
    return (
        name,
        len(pictures),
        together,
        statistics.median(alone),
        max(alone),
        f"{statistics.median(alone) / drew:.1f}×",
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        drawings, views = (
            [Path(folder, f"{kind}-{n}.png") for n in range(len(STYLES))] for kind in ("drawing", "view")
        )
        for path, style in zip(drawings, STYLES, strict=True):
            path.write_bytes(drawn(style, 0)[0])
        with LocalStack(
            load_settings(assignments=["renderer.cache_mb=0"]), ["redis", "renderer", "reward", "trainer"]
        ) as stack:
            server = ("--server", stack.address_of("reward"))
            with Client(server[1]) as client:
                for number, path in enumerate(views):
                    truth, shape = held_out_view(number)
                    path.write_bytes(client.render([truth], size=shape, quality="fine")[0].png())
            seconds("build", views[0], "--grid", "8x8", "--out", Path(folder, "first"), *server)
            rows = [
                row("A drawing, running stack", drawings, *server),
                row("A view, running stack", views, *server),
            ]
        rows.append(row("A view, from cold", views[:_COLD_ROUNDS]))
    print_table(
        (
            "",
            "Pictures",
            "Seconds each, in one command",
            "A command each: median",
            "Longest",
            "Beside `render`",
        ),
        rows,
    )


if __name__ == "__main__":
    main()
