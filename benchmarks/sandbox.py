"""Snippets and pages through the service, against a new page for each, and the data lane against those."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager

import numpy as np
import structlog

from benchmarks import programs, timing
from benchmarks.plain_browser import PlainBrowser, plain_browser
from benchmarks.services import rendering_stack
from towerforge import Client
from towerforge.media.assets import NO_ASSETS
from towerforge.media.pictures import Pixels, decode
from towerforge.programs.forms import Program, read
from towerforge.rpc.render_options import RenderSpec
from towerforge.settings import load_settings
from towerforge_renderer.pipeline import open_pipeline

SIDE = 128
THROUGH_SERVICE = 100
NEW_PAGES = 20
GROUP = 8
PLAIN_SIDE = 96
IN_DATA_LANE = 1024
BASELINE = "a new page for each, page.screenshot()"
TWO_AT_ONCE = "the same, two pages at once"


@contextmanager
def bare_sandboxes() -> Iterator[Callable[[Sequence[str]], int]]:
    """The renderer's browsers, with no gRPC, queue or encoding around them."""
    spec, resources = RenderSpec(SIDE, SIDE), AsyncExitStack()

    async def run(source: str) -> None:
        program = read(source)
        assert isinstance(program, Program)
        await pipeline.sandboxes.use(lambda sandbox: sandbox.run(program, spec, NO_ASSETS))

    async def run_all(sources: Sequence[str]) -> int:
        return len(await asyncio.gather(*map(run, sources)))

    with asyncio.Runner() as runner:
        pipeline = runner.run(resources.enter_async_context(open_pipeline(load_settings().renderer)))
        try:
            yield lambda sources: runner.run(run_all(sources))
        finally:
            runner.run(resources.aclose())


def compare(
    form: str,
    make_program: Callable[[str], str],
    as_page: Callable[[str], str],
    client: Client,
    plain: PlainBrowser,
    in_sandboxes: Callable[[Sequence[str]], int],
) -> None:
    def sources(variant: str, number: int, count: int) -> list[str]:
        return [make_program(f"{form}/{variant}/{number}/{index}") for index in range(count)]

    def draw(given: Iterable[str]) -> int:
        return len([render.pixels for render in client.render([*given], size=SIDE, cache=False)])

    def score_groups(number: int) -> int:
        """One group at a time, as a trainer that waits for each does."""
        groups = [sources(f"group{index}", number, 1 + GROUP) for index in range(NEW_PAGES // GROUP)]
        return sum(len(client.score(answers, target, size=SIDE)) for target, *answers in groups)

    def new_pages(number: int, at_once: int) -> int:
        return len(plain.screenshots([*map(as_page, sources(f"plain{at_once}", number, NEW_PAGES))], at_once))

    samples = sources("sample", 0, 5)
    for render, shot in zip(
        client.render(samples, size=SIDE), plain.screenshots([*map(as_page, samples)]), strict=True
    ):
        if not np.array_equal(render.pixels, decode(shot)):
            raise SystemExit("the two do not draw the same picture")
    contenders: dict[str, Callable[[int], int]] = {
        BASELINE: lambda number: new_pages(number, 1),
        TWO_AT_ONCE: lambda number: new_pages(number, 2),
        "service: reward, Redis, renderer and back": lambda n: draw(sources("service", n, THROUGH_SERVICE)),
        "in the sandboxes alone": lambda number: in_sandboxes(sources("bare", number, THROUGH_SERVICE)),
        f"service: scored in three views, {GROUP} at a time": score_groups,
    }
    if make_program is programs.snippet:
        contenders["service, with none in the data lane"] = lambda number: draw(
            map(programs.sandboxed, sources("run", number, THROUGH_SERVICE))
        )
    measured = timing.rates(contenders)
    timing.show(f"{form} at {SIDE} px on {render.backend}", "renders", measured, BASELINE, TWO_AT_ONCE)


def compare_lanes(client: Client) -> None:
    def models(variant: str, number: int, count: int) -> list[str]:
        return [programs.model(f"{variant}/{number}/{index}") for index in range(count)]

    def draw(sources: Iterable[str]) -> list[Pixels]:
        return [render.pixels for render in client.render([*sources], size=PLAIN_SIDE, cache=False)]

    def run(sources: Iterable[str]) -> list[Pixels]:
        return draw(map(programs.sandboxed, sources))

    def score(sources: Sequence[str]) -> int:
        return len(client.score(sources, target, preset="model"))

    samples = models("sample", 0, 5)
    if not np.array_equal(draw(samples), run(samples)):
        raise SystemExit("the two lanes do not draw the same pictures")
    target = client.upload(samples[0])
    measured = timing.rates(
        {
            "sandboxes": lambda number: len(run(models("run", number, THROUGH_SERVICE))),
            "data lane": lambda number: len(draw(models("drawn", number, IN_DATA_LANE))),
            "data lane, scored by shape": lambda number: score(models("scored", number, IN_DATA_LANE)),
        }
    )
    timing.show(f"Plain Three.js at {PLAIN_SIDE} px, through the service", "programs", measured, "sandboxes")


def main() -> None:
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("warning"))
    with (
        rendering_stack() as (stack, backend),
        Client(stack.address_of("reward")) as client,
        plain_browser(backend, SIDE) as plain,
        bare_sandboxes() as in_sandboxes,
    ):
        compare_lanes(client)
        compare("Snippets", programs.snippet, programs.page_around, client, plain, in_sandboxes)
        compare("Pages", programs.page, str, client, plain, in_sandboxes)


if __name__ == "__main__":
    main()
