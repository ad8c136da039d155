"""Step 2 of scoring: renders programs and models, and decodes pictures."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from towerforge.client.renders import Render
from towerforge.errors import ConflictError, InputError, ProgramError, UnavailableError
from towerforge.levels import Level, print_program
from towerforge.levels.parser import may_be_level
from towerforge.media import pictures
from towerforge.media.assets import Assets
from towerforge.media.pictures import Pixels, Shape
from towerforge.rpc import wire
from towerforge.rpc.render_options import RenderSpec, Swing
from towerforge.rpc.tasks import gather_or_cancel
from towerforge.v1 import picture_pb2
from towerforge.v1.renderer_pb2 import RenderResult
from towerforge.v1.reward_pb2 import Source
from towerforge_reward.rendering import paste_detection
from towerforge_reward.rendering.backgrounds import background_of
from towerforge_reward.rendering.dispatcher import NO_QUEUE, Caller, Dispatcher
from towerforge_reward.rendering.hidden_views import swung
from towerforge_reward.rendering.shapes import picture_in
from towerforge_reward.terms.attempt import Frames
from towerforge_reward.terms.surfaces import CompactSurface


@dataclass(frozen=True)
class FrameSource:
    """For one request. A render spec's cameras are its hidden views, which pictures lack."""

    dispatcher: Dispatcher | None
    caller: Caller
    assets: Assets

    async def frames(self, source: Source, render_spec: RenderSpec) -> Frames:
        if source.HasField("program"):
            return await self._program_frames(source.program, render_spec)
        if source.HasField("model"):
            return await self._render_frames(source.model, render_spec)
        picture, shape = source.picture, (render_spec.width, render_spec.height)
        try:
            if picture.encoding == picture_pb2.ENCODING_RGB and (picture.width, picture.height) == shape:
                return Frames(None, views=[wire.pixels_of(picture)])
            return await asyncio.to_thread(_decoded, source, shape)
        except InputError as error:
            return Frames(None, error=ProgramError(str(error)))

    async def baselines(self, target: Frames, render_spec: RenderSpec, first_view: int = 0) -> list[Pixels]:
        """What earns 0 in each of the target's views."""
        if target.level:
            board = target.level.cleared()
            boards = [board, *_hidden_view_levels(board, render_spec)]
            return await self._render_levels(boards[first_view : len(target.views)], render_spec)
        return [np.full_like(view, background_of(view)) for view in target.views[first_view:]]

    async def is_pasted(self, frames: Frames, render_spec: RenderSpec, target_in_assets: bool) -> bool:
        """Only a program that has access to a picture's data is rendered again, for its depth and ids."""
        if frames.program is None or frames.statistics is None or frames._level_json:
            return False
        if not (
            target_in_assets
            or await asyncio.to_thread(paste_detection.may_hold_picture, frames.program, frames.statistics)
        ):
            return False
        with_geometry = render_spec._replace(cameras=(), outputs=("depth", "ids"))
        render = Render(await self._render(frames.program, with_geometry))
        # Otherwise a program could escape by breaking what draws its depth.
        if render.error:
            return True
        return await asyncio.to_thread(paste_detection.is_pasted, frames.pixels, render.views[0])

    async def _program_frames(self, program: str, render_spec: RenderSpec) -> Frames:
        if not (render_spec.cameras and may_be_level(program)):
            return await self._render_frames(program, render_spec)
        frames = await self._render_frames(program, render_spec._replace(cameras=()))
        if frames.level:
            hidden = await self._render_levels(_hidden_view_levels(frames.level, render_spec), render_spec)
            frames.views = [frames.pixels, *hidden]
            return frames
        return frames if frames.error else await self._render_frames(program, render_spec)

    async def _render_levels(self, levels: Sequence[Level], render_spec: RenderSpec) -> list[Pixels]:
        plain = RenderSpec(render_spec.width, render_spec.height, render_spec.quality, backdrop=False)
        rendered = await gather_or_cancel(self._render_frames(print_program(each), plain) for each in levels)
        for frames in rendered:
            if frames.error:
                raise UnavailableError(f"a renderer refused a valid level: {frames.error}")
        return [frames.pixels for frames in rendered]

    async def _render(self, program: str | bytes, render_spec: RenderSpec) -> RenderResult:
        if self.dispatcher is None:
            raise ConflictError(NO_QUEUE)
        return await self.dispatcher.render(program, render_spec, self.caller, self.assets)

    async def _render_frames(self, program: str | bytes, render_spec: RenderSpec) -> Frames:
        render = Render(result := await self._render(program, render_spec))
        text = program if isinstance(program, str) else None
        frames = Frames(text, backend=render.backend, three_release=render.three_release)
        if render.error:
            frames.error = render.error
        else:
            frames.views, frames.statistics = [view.pixels for view in render.views], render.statistics
            frames.console, frames._level_json = render.console, result.level_json
            if (mesh := render.mesh) is not None:
                try:
                    frames._surface = await asyncio.to_thread(CompactSurface.of, mesh)
                except ProgramError as error:
                    return Frames(text, error=error, backend=frames.backend)
        return frames


def _hidden_view_levels(level: Level, render_spec: RenderSpec) -> list[Level]:
    return [swung(level, camera) for camera in render_spec.cameras if isinstance(camera, Swing)]


def _decoded(source: Source, shape: Shape) -> Frames:
    picture = picture_in(source)
    over_white, over_black = pictures.resized(wire.pixels_of(picture), shape), None
    if picture.encoding != picture_pb2.ENCODING_RGB and pictures.may_be_transparent(picture.data):
        over_black = pictures.resized(pictures.decode(picture.data, "black"), shape)
    is_opaque = over_black is None or np.array_equal(over_white, over_black)
    return Frames(None, views=[over_white], _over_black=None if is_opaque else over_black)
