"""Learning from the best programs in replay."""

import random
from collections.abc import Sequence

from torch import Tensor

from towerforge import Client
from towerforge.models.meshing import mesh_of
from towerforge.models.program import Program
from towerforge.v1.replay_pb2 import Episode
from towerforge_trainer.tasks.model.pictures import picture_of
from towerforge_trainer.tasks.model.policy import ModelPolicy
from towerforge_trainer.tasks.model.rl.augmentation import varied
from towerforge_trainer.tasks.model.rl.targets import ModelTarget, Target, Targets
from towerforge_trainer.tasks.model.supervised import Example, example_of, generated_example, loss_on

# Without generated programs among them, the policy would forget what the targets lack.
_GENERATED_FOR_EACH = 0.4
# Beside the policy gradient. Mutated programs are hard to predict, and at full weight make answers worse.
_WEIGHT = 0.2


def imitation_loss(
    policy: ModelPolicy,
    episodes: Sequence[Episode],
    targets: Targets,
    client: Client,
    rng: random.Random,
    shuffled: bool,
) -> Tensor:
    """`shuffled` is for a control experiment: each program gets the picture of another's target."""
    best = {
        targets.name_of[each.origin]: each.best.tokens for each in episodes if each.origin in targets.name_of
    }
    examples = [
        _example(target, Program.from_bytes(best[name]), rng)
        for name, target in targets.load(best, client).items()
    ]
    if shuffled:
        others = [*examples[1:], *examples[:1]]
        examples = [
            own._replace(picture=other.picture, points=None)
            for own, other in zip(examples, others, strict=True)
        ]
    generated = [generated_example(rng) for _ in range(max(1, round(_GENERATED_FOR_EACH * len(episodes))))]
    return _WEIGHT * loss_on(policy, examples + generated)


def _example(target: Target, program: Program, rng: random.Random) -> Example:
    if isinstance(target, ModelTarget):
        mesh, program = varied(target.mesh, program, rng)
        return example_of(program, rng, mesh)
    # A picture has only one view. The program's own renders give others.
    if rng.random() < 0.5:
        return Example(picture_of(target.cutout), program.largest_first())
    return example_of(varied(mesh_of(program), program, rng)[1], rng)
