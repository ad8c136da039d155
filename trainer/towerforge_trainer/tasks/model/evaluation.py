"""Measures the policy's first choice for each target, with no search."""

import hashlib
import os
import random
from collections.abc import Mapping

import torch

from towerforge.meshes.mesh import Floats
from towerforge.models.printer import print_program
from towerforge.models.program import Program
from towerforge_trainer.tasks.model.camera import Camera, view_tokens
from towerforge_trainer.tasks.model.pictures import Style, draw, picture_of
from towerforge_trainer.tasks.model.policy import ModelPolicy
from towerforge_trainer.tasks.model.rl.scoring import scores_of
from towerforge_trainer.tasks.model.rl.targets import PictureTarget, Target
from towerforge_trainer.tasks.model.supervised import inputs_of
from towerforge_trainer.training.reward_client import RewardClient, Usage
from towerforge_trainer.training.task import EvaluationResult

_AT_ONCE = 128
_TERMS = {"f_score": "shape", "chamfer": "shape_chamfer", "color_error": "surface_color"}


def evaluate(
    policy: ModelPolicy, targets: Mapping[str, Target], reward_client: RewardClient
) -> EvaluationResult:
    """`similarity` is the surface F-score for a model, and the reward for a picture."""
    pictures = [_picture(name, target) for name, target in targets.items()]
    programs: list[Program] = []
    for start in range(0, len(pictures), _AT_ONCE):
        batch = pictures[start : start + _AT_ONCE]
        seen = policy.encoder(inputs_of(batch, [None] * len(batch), policy.device))
        programs += (program for (program,) in policy.sample(seen, 1, torch.Generator(), temperature=0))
    pairs = (([program], target) for program, target in zip(programs, targets.values(), strict=True))
    scores = [score for (score,) in scores_of(pairs, reward_client, Usage())]
    similarities = [score.terms.get("shape", max(score.reward, 0)) for score in scores]
    measures = {"similarity": similarities, "reward": [score.reward for score in scores]}
    for measure, term in _TERMS.items():
        if values := [score.terms[term] for score in scores if term in score.terms]:
            measures[measure] = values
    digest = hashlib.sha256(os.fsencode("\n".join(targets))).hexdigest()[:16]
    captions = [f"{similarity:.0%} alike" for similarity in similarities]
    return EvaluationResult(measures, digest, map(print_program, programs), captions, list(targets))


def _picture(name: str, target: Target) -> Floats:
    if isinstance(target, PictureTarget):
        return picture_of(target.cutout)
    rng = random.Random(os.fsencode(name))
    view = view_tokens(rng.uniform(25, 55), rng.uniform(18, 35), rng.uniform(0.2, 0.36))
    return draw(target.mesh, Camera.framing(target.mesh, view), Style(), rng).picture
