"""Every task, trained briefly on a GPU."""

import pytest
import torch
import trimesh
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.support.services import towerforge
from tests.support.training import BRIEF, run_in, train
from towerforge.levels import generate_level
from towerforge.settings import load_settings

pytestmark = pytest.mark.gpu

CUDA = torch.device("cuda", 0)
WARM_START = ("training.warm_start.steps=2", "training.warm_start.batch_size=2")
RECIPES = {
    "copy": ("testing", *WARM_START),
    "copy by ppo": ("testing", *WARM_START, "training.rl.rule=ppo", "training.model.history=true"),
    "copy in float16": ("testing", *WARM_START, "training.precision=float16"),
    "design": ("design", "training.board=7x7"),
    "reader": ("reader", *WARM_START, "training.rl.steps=0"),
    "adapt": ("adapt", "trainer.targets={pictures}"),
    "maps": ("maps", *WARM_START, "training.rl.steps=0", "trainer.art={art}"),
    "model": ("model", *WARM_START, "trainer.targets={models}"),
}
REPEATABLE = ["copy", "copy by ppo", "design"]


@pytest.fixture
def run_of(art_folder, client, tmp_path):
    (pictures := tmp_path / "pictures").mkdir()
    (models := tmp_path / "models").mkdir()
    for number, render in enumerate(client.render([generate_level(n) for n in range(4)], size=256)):
        (pictures / f"{number}.png").write_bytes(render.png())
        trimesh.creation.cylinder(1, 1 + number).export(models / f"tower{'s' * number}.glb")

    def run(name, recipe, *changes, **options):
        profile, *own = (
            each.format(pictures=pictures, models=models, art=art_folder) for each in RECIPES[recipe]
        )
        return run_in(tmp_path / name, *own, *changes, base=load_settings(profile), **options)

    return run


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_task_trains_on_cuda_and_its_checkpoint_opens_on_the_cpu(run_of, client, store, recipe):
    run = run_of("run", recipe, device=CUDA)
    before = [weights.clone() for weights in run.policy.parameters()]
    after = list(train(run, client, store).policy.parameters())
    assert all(weights.is_cuda and weights.isfinite().all() for weights in after)
    assert not all(map(torch.equal, before, after))
    reopened = run_of("run", recipe).policy.state_dict()
    torch.testing.assert_close(reopened, run.policy.state_dict(), rtol=0, atol=0, check_device=False)


@pytest.mark.parametrize("recipe", REPEATABLE)
def test_a_deterministic_run_repeats_on_cuda(run_of, client, store, recipe):
    first, second = (
        train(run_of(name, recipe, "training.deterministic=true", device=CUDA), client, store)
        for name in ("first", "second")
    )
    torch.testing.assert_close(first.policy.state_dict(), second.policy.state_dict(), rtol=0, atol=0)


def test_the_command_trains_on_the_gpu_by_default(tmp_path):
    changes = [f"--set={each}" for each in (*BRIEF, *WARM_START)]
    result = towerforge("train", "--profile=testing", "--out", tmp_path / "run", *changes)
    assert result.returncode == 0, result.stderr
    tags = EventAccumulator(str(tmp_path / "run/logs")).Reload().Tags()["scalars"]
    assert any(tag.endswith("gpu_utilisation") for tag in tags)
