import math

import pytest
import torch
from torch import nn

from tests.support.training import CPU
from towerforge import TowerforgeError
from towerforge.settings.training import RlSettings, Training
from towerforge_trainer.algorithms.experience import Objective
from towerforge_trainer.training.learner import Learner

pytestmark = pytest.mark.unit

DEVICES = [
    CPU,
    pytest.param(torch.device("cuda"), marks=pytest.mark.gpu),
]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
def test_a_nan_gradient_is_counted_and_skipped(precision, device):
    torch.manual_seed(0)
    learner = Learner(nn.Linear(4, 1).to(device), Training(precision=precision), device)

    def step(factor=1):
        def objective(policy):
            with learner.autocast():
                output = policy(torch.ones(4, device=device))
            assert output.dtype == getattr(torch, precision)
            loss = (output.float() - 3).square().sum()
            return Objective(factor * loss, {"loss": loss})

        return learner.update(objective, 0.05)["loss"]

    before = learner.policy.weight.clone()
    step(math.nan)
    assert learner.skipped == 1 and torch.equal(learner.policy.weight, before)
    assert min(step() for _ in range(60)) < 0.05
    with pytest.raises(TowerforgeError, match="diverged"):
        [step(math.inf) for _ in range(24)]


def test_the_reference_is_the_policy_at_the_start_of_rl_also_after_a_resume():
    settings = Training(rl=RlSettings(kl_weight=0.1))
    learner, resumed = (Learner(nn.Linear(4, 1), settings, CPU) for _ in range(2))

    def step():
        learner.update(lambda policy: Objective(policy(torch.ones(4)).sum(), {}), 0.1)

    step()
    learner.begin_rl()
    at_the_start = learner.policy.weight.clone()
    step()
    resumed.restore(learner.tensors())
    assert torch.equal(resumed.reference.weight, at_the_start)
    assert not torch.equal(resumed.policy.weight, at_the_start)
