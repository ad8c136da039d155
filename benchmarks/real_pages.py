"""Real pages, drawn and scored by the service, against the script that a researcher would write.

The script has one warm browser, whose cache keeps the libraries that a loopback server gives it in the CDNs'
place. It opens a new page for each answer, takes a screenshot once a frame is drawn, and gives a group's
pictures to torchmetrics. No page comes twice, since both sides keep compiled shaders.
"""

import argparse
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from benchmarks import backbones, programs, timing
from benchmarks.pages.cdn import HOSTS, Cdn
from benchmarks.pages.npm import Npm
from benchmarks.pages.server import serving
from benchmarks.plain_browser import plain_browser
from benchmarks.reward import Torchmetrics
from benchmarks.services import rendering_stack
from towerforge import Client
from towerforge.media.pictures import Pixels, decode

SIDE = 128
GROUP, GROUPS = 8, 2
IN_A_ROUND = GROUP * GROUPS
AT_ONCE = (2, 4)
NEW_PAGES = "a new page for each"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pages", type=Path, help="a folder of .html files that need no file beside them")
    parser.add_argument("--cache", type=Path, default=Path("out/pages/npm"), help="for the npm packages")
    arguments = parser.parse_args()
    pages = sorted({path.read_text(errors="replace") for path in arguments.pages.rglob("*.html")})
    random.Random(0).shuffle(pages)
    library, target_program = Torchmetrics(torch.device("cpu")), programs.snippet("target")
    reward = "reward.weights.lpips=0.15", f"reward.lpips_trunk={backbones.backbone_file()}"
    with (
        rendering_stack("renderer.cache_mb=0", *reward) as (stack, backend),
        Client(stack.address_of("reward")) as client,
        serving(Cdn(Npm(arguments.cache).package).get, HOSTS, cached=True) as flags,
        plain_browser(backend, SIDE, flags) as plain,
    ):
        if len(pages) < IN_A_ROUND * (timing.ROUNDS + 1):
            parser.error(f"{IN_A_ROUND * (timing.ROUNDS + 1)} different pages are needed, not {len(pages)}")
        picture = client.render([target_program], size=SIDE)[0].pixels

        def pages_of(number: int) -> list[str]:
            return pages[number * IN_A_ROUND :][:IN_A_ROUND]

        def script(at_once: int, number: int) -> int:
            shots = plain.screenshots(pages_of(number), at_once, after_a_frame=True)
            return len(library.score([(list(map(decode, shots)), picture)], IN_A_ROUND, "channels last"))

        def scored(target: str | Pixels, number: int) -> int:
            groups = [(pages_of(number)[start::GROUPS], target) for start in range(GROUPS)]
            return sum(map(len, client.score_groups(groups, size=SIDE)))

        scripts: dict[str, Callable[[int], int]] = {
            f"the script, {count} pages at once": partial(script, count) for count in AT_ONCE
        }
        measured = timing.rates(
            {
                NEW_PAGES: lambda number: len(plain.screenshots(pages_of(number), after_a_frame=True)),
                **scripts,
                "service: drawn": lambda number: len(client.render(pages_of(number), size=SIDE)),
                "service: scored against a picture": partial(scored, picture),
                "service: scored against a program, in three views": partial(scored, target_program),
            }
        )
    best = max(scripts, key=measured.__getitem__)
    timing.show(f"Real pages at {SIDE} px on {backend}", "pages", measured, NEW_PAGES, best)


if __name__ == "__main__":
    main()
