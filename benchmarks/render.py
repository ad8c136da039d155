"""Level renders through the service, against a warm page with `page.screenshot()`."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks import timing
from benchmarks.plain_browser import launch_options
from benchmarks.services import rendering_stack
from towerforge import Client
from towerforge.levels import generate_level, print_program
from towerforge.levels.level_json import level_to_data
from towerforge.media.pictures import decode
from towerforge_renderer.atlas.page_server import PageServer

SIDE = 96
THROUGH_SERVICE = 2048
SCREENSHOTS = 96
FILES = 1000
BASELINE = "warm page, plain meshes, page.screenshot()"


def main() -> None:
    rounds = [[generate_level(f"{r}/{n}") for n in range(THROUGH_SERVICE)] for r in range(timing.ROUNDS + 1)]
    programs = [list(map(print_program, levels)) for levels in rounds]
    pages = PageServer()
    with (
        rendering_stack("renderer.cache_mb=0") as (stack, backend),
        Client(stack.address_of("reward")) as queued,
        Client(stack.address_of("renderer")) as direct,
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as folder,
    ):
        names = [f"{index}.js" for index in range(FILES)]
        for name, program in zip(names, programs[0], strict=False):
            Path(folder, name).write_text(program)

        def command(number: int) -> int:
            options = f"--size={SIDE}", f"--out=out-{number}", "--server", stack.address_of("reward")
            arguments = [sys.executable, "-m", "towerforge", "render", *names, *options]
            subprocess.run(arguments, cwd=folder, check=True, capture_output=True)
            return FILES

        browser = playwright.chromium.launch(**launch_options(backend))
        page = browser.new_page(viewport={"width": SIDE, "height": SIDE})
        page.route(
            "**/plain_page.js", lambda route: route.fulfill(path=Path(__file__).with_name("plain_page.js"))
        )
        page.goto(f"{pages.origin}/page/index.html")
        module = page.evaluate_handle('import("/plain_page.js")')

        def screenshot(number: int, index: int) -> bytes:
            module.evaluate("(page, level) => page.show(level)", level_to_data(rounds[number][index]))
            return page.screenshot()

        atlas = page.evaluate_handle('import("/page/atlas.js")')
        texts = [json.dumps([level_to_data(level) for level in levels]) for levels in rounds]

        def in_page(number: int) -> int:
            return module.evaluate("(page, rest) => page.drawAll(...rest)", [atlas, texts[number], SIDE])

        same = np.all(
            decode(screenshot(0, 0)) == queued.render(programs[0][:1], size=SIDE)[0].pixels, axis=-1
        )
        if same.mean() < 0.99:
            raise SystemExit(f"the two do not draw the same scene: {same.mean():.1%} of pixels agree")
        measured = timing.rates(
            {
                BASELINE: lambda r: len([screenshot(r, index) for index in range(SCREENSHOTS)]),
                "service: reward, Redis, renderer and back": lambda r: len(
                    queued.render(programs[r], size=SIDE)
                ),
                "service: the renderer's own Render": lambda r: len(direct.render(programs[r], size=SIDE)),
                "towerforge render --server, from files to files": command,
                "in the page alone": in_page,
            }
        )
    timing.show(f"12×12 levels at {SIDE} px on {backend}", "renders", measured, BASELINE)


if __name__ == "__main__":
    main()
