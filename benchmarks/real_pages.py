"""Real pages, drawn and scored by the service, against the script that a researcher would write.

The script has one warm browser, whose cache keeps the libraries that a loopback server gives it in the CDNs'
place. It opens a new page for each answer, takes a screenshot once a frame is drawn, and gives a group's
pictures to torchmetrics. Both sides keep compiled shaders, so each row has its own browser or stack, to which
every page is new.
"""

import argparse
import random
import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import torch

from benchmarks import backbones, programs, timing
from benchmarks.pages.cdn import HOSTS, Cdn
from benchmarks.pages.npm import Npm
from benchmarks.pages.server import serving
from benchmarks.plain_browser import PlainBrowser, plain_browser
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
    if len(pages) < IN_A_ROUND * (timing.ROUNDS + 1):
        parser.error(f"{IN_A_ROUND * (timing.ROUNDS + 1)} different pages are needed, not {len(pages)}")
    cdn = Cdn(Npm(arguments.cache).package)
    # So that no row waits for npm.
    for url in {url for page in pages for url in re.findall(r"https://[\w./@+-]+", page)}:
        cdn.get(url)
    library, target_program = Torchmetrics(torch.device("cpu")), programs.snippet("target")
    reward = "reward.weights.lpips=0.15", f"reward.lpips_trunk={backbones.backbone_file()}"

    def pages_of(number: int) -> list[str]:
        return pages[number * IN_A_ROUND :][:IN_A_ROUND]

    def new_pages(plain: PlainBrowser, number: int) -> int:
        return len(plain.screenshots(pages_of(number), after_a_frame=True))

    def script(plain: PlainBrowser, at_once: int, number: int) -> int:
        shots = plain.screenshots(pages_of(number), at_once, after_a_frame=True)
        return len(library.score([(list(map(decode, shots)), picture)], IN_A_ROUND, "channels last"))

    def drawn(client: Client, number: int) -> int:
        return len(client.render(pages_of(number), size=SIDE))

    def scored(client: Client, target: str | Pixels, number: int) -> int:
        groups = [(pages_of(number)[start::GROUPS], target) for start in range(GROUPS)]
        return sum(map(len, client.score_groups(groups, size=SIDE)))

    with ExitStack() as resources:

        def new_client() -> Client:
            stack, _ = resources.enter_context(rendering_stack("renderer.cache_mb=0", *reward))
            return resources.enter_context(Client(stack.address_of("reward")))

        def new_browser() -> PlainBrowser:
            return resources.enter_context(plain_browser(backend, SIDE, flags))

        (target,) = (first := new_client()).render([target_program], size=SIDE)
        picture, backend = target.pixels, target.backend.partition(":")[0]
        flags = resources.enter_context(serving(cdn.get, HOSTS, cached=True))
        scripts: dict[str, Callable[[int], int]] = {
            f"the script, {count} pages at once": partial(script, new_browser(), count) for count in AT_ONCE
        }
        measured = timing.rates(
            {
                NEW_PAGES: partial(new_pages, new_browser()),
                **scripts,
                "service: drawn": partial(drawn, first),
                "service: scored against a picture": partial(scored, new_client(), picture),
                "service: scored against a program, in three views": partial(
                    scored, new_client(), target_program
                ),
            }
        )
    best = max(scripts, key=measured.__getitem__)
    timing.show(f"Real pages at {SIDE} px on {backend}", "pages", measured, NEW_PAGES, best)


if __name__ == "__main__":
    main()
