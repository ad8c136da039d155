"""Has the reward service score programs: by shape against a model, and by their render against a picture."""

from collections.abc import Iterable, Sequence

import numpy as np

from towerforge import Score
from towerforge.client.scores import Group
from towerforge.media.pictures import Pixels
from towerforge.models.meshing import mesh_of
from towerforge.models.printer import print_program
from towerforge.models.program import Program
from towerforge.v1.replay_pb2 import EpisodeStep
from towerforge_trainer.tasks.model.camera import Camera
from towerforge_trainer.tasks.model.pictures import SIDE, picture_of
from towerforge_trainer.tasks.model.rl.targets import ModelTarget, PictureTarget, Target
from towerforge_trainer.tasks.model.search.comparison import staged
from towerforge_trainer.training.reward_client import RewardClient, Usage

_DARK, _LIGHT = (24, 28, 36), (223, 227, 232)


def scores_of(
    pairs: Iterable[tuple[Sequence[Program], Target]], reward_client: RewardClient, usage: Usage
) -> list[list[Score]]:
    groups: list[Group] = []
    for programs, target in pairs:
        if isinstance(target, ModelTarget):
            groups.append((list(map(print_program, programs)), target.source))
        else:
            pixels, background = flattened(target, SIDE)
            texts = [
                staged(each, Camera.framing(mesh_of(each), each.header), background) for each in programs
            ]
            groups.append((texts, pixels, {"preset": "fast", "quality": "fine"}))
    return reward_client.score(groups, usage) if groups else []


def flattened(target: PictureTarget, side: int) -> tuple[Pixels, tuple[int, int, int]]:
    """On a background that it stands out from, which is returned too."""
    picture = picture_of(target.cutout, side)
    background = _DARK if picture[..., :3].mean() > 0.55 * picture[..., 3].mean() else _LIGHT
    return np.rint(255 * picture[..., :3] + (1 - picture[..., 3:]) * background).astype(np.uint8), background


def step_of(program: Program, reward: float) -> EpisodeStep:
    return EpisodeStep(program=print_program(program), tokens=program.to_bytes(), reward=reward)
