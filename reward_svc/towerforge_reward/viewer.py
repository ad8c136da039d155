"""Turns sources into pixels: programs by way of the renderers, pictures by decoding them."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from towerforge import pictures, wire
from towerforge.assets import Assets
from towerforge.client.renders import Render
from towerforge.errors import ConflictError, InputError, ProgramError, UnavailableError
from towerforge.levels import Level, print_program
from towerforge.levels.parser import may_be_level
from towerforge.look import Look, Swing
from towerforge.pictures import Pixels
from towerforge.tasks import together
from towerforge.v1 import picture_pb2
from towerforge.v1.reward_pb2 import Source
from towerforge_reward.attempt import Sight
from towerforge_reward.dispatcher import NO_QUEUE, Caller, Dispatcher
from towerforge_reward.hidden_views import swung
from towerforge_reward.shapes import pixels_in

_AS_ONE_NUMBER = np.array([1 << 16, 1 << 8, 1], np.int32)


@dataclass(frozen=True)
class Viewer:
    """For one request. A look's cameras are its hidden views, which only programs have."""

    dispatcher: Dispatcher | None
    caller: Caller
    assets: Assets

    async def see(self, source: Source, look: Look) -> Sight:
        if source.HasField("program"):
            return await self._see_program(source.program, look)
        picture, shape = source.picture, (look.width, look.height)
        try:
            if picture.encoding == picture_pb2.ENCODING_RGB and (picture.width, picture.height) == shape:
                return Sight(None, views=[wire.pixels_of(picture)])
            return Sight(
                None, views=[await asyncio.to_thread(lambda: pictures.resized(pixels_in(source), shape))]
            )
        except InputError as error:
            return Sight(None, error=ProgramError(str(error)))

    async def baselines(self, target: Sight, look: Look, first_view: int = 0) -> list[Pixels]:
        """What earns 0 in each of the target's views."""
        if target.level:
            board = target.level.cleared()
            return await self._draw_levels(
                [board, *_swung(board, look)][first_view : len(target.views)], look
            )
        return [_blank(view) for view in target.views[first_view:]]

    async def _see_program(self, program: str, look: Look) -> Sight:
        if not (look.cameras and may_be_level(program)):
            return await self._draw(program, look)
        sight = await self._draw(program, look._replace(cameras=()))
        if sight.level:
            sight.views = [sight.pixels, *await self._draw_levels(_swung(sight.level, look), look)]
            return sight
        return sight if sight.error else await self._draw(program, look)

    async def _draw_levels(self, levels: Sequence[Level], look: Look) -> list[Pixels]:
        plain = Look(look.width, look.height, look.quality, backdrop=False)
        sights = await together(self._draw(print_program(level), plain) for level in levels)
        for sight in sights:
            if sight.error:
                raise UnavailableError(f"a renderer refused a valid level: {sight.error}")
        return [sight.pixels for sight in sights]

    async def _draw(self, program: str, look: Look) -> Sight:
        if self.dispatcher is None:
            raise ConflictError(NO_QUEUE)
        result = await self.dispatcher.render(program, look, self.caller, self.assets)
        render = Render(result)
        if render.error:
            return Sight(program, error=render.error, backend=render.backend)
        views = [view.pixels for view in render.views]
        return Sight(
            program,
            views=views,
            statistics=render.statistics,
            backend=render.backend,
            _level_json=result.level_json,
        )


def _swung(level: Level, look: Look) -> list[Level]:
    return [swung(level, camera) for camera in look.cameras if isinstance(camera, Swing)]


def _blank(picture: Pixels) -> Pixels:
    """Of the background: one colour that fills a quarter of the picture, or else the median colour."""
    sample = picture[1::3, 1::3].reshape(-1, 3)
    numbers = sample @ _AS_ONE_NUMBER
    colors, counts = np.unique(numbers, return_counts=True)
    if 4 * counts.max() >= len(sample):
        color = sample[(numbers == colors[counts.argmax()]).argmax()]
    else:
        color = np.sort(sample, axis=0, kind="stable")[len(sample) // 2]
    return np.tile(np.tile(color, (picture.shape[1], 1)), (picture.shape[0], 1, 1))
