"""A new task is a new folder, and stored runs find the task that theirs has become."""

import pytest

from tests.support.services import ROOT, settings_with
from tests.support.training import CPU, run_in, summary_of, train
from towerforge import InputError
from towerforge.settings.training import Training
from towerforge.v1.trainer_pb2 import EvaluateRunRequest
from towerforge_trainer import tasks
from towerforge_trainer.inference import Inference
from towerforge_trainer.tasks.registry import make_task


def test_a_task_in_a_new_folder_learns_to_write_tokens(client, store, tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "__path__", [*tasks.__path__, str(ROOT / "examples/tasks")])
    rl = {
        "steps": 8,
        "group_size": 6,
        "minibatches": 2,
        "kl_weight": 0.01,
        "learning_rate": 0.2,
        "staleness": 0,
    }
    changes = [f"training.rl.{key}={value}" for key, value in rl.items()]
    run = train(run_in(tmp_path / "run", "training.task=color", *changes), client, store)

    assert [each["right"] for each in summary_of(tmp_path / "run")["held_out"].values()] == [0, 1]
    assert run.progress.rl.points("lowest")[0] == (1, -1), "a program that fails is a low reward"
    assert not run.policy.logits[0].any(), "the prompt is masked"
    assert run.metrics["reference_kl"] > 0
    assert "new THREE.Color(1, 0, 1)" in (tmp_path / "run/report.html").read_text()
    inference = Inference(settings_with(f"trainer.runs_dir={tmp_path}"), client, CPU)
    assert inference.evaluate(EvaluateRunRequest(run="run")).held_out_set == "color-1-magenta"


@pytest.mark.unit
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (["training.task=levels"], "must be one of design, level, map, model; got 'levels'"),
        (["training.task=design", "training.model.policy=random"], "has no policy 'random'; it has standard"),
        (["training.task=design", "training.preset=fast"], "keeps the preset `design`"),
    ],
)
def test_what_a_task_does_not_have_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        make_task(settings_with(*changes), frozenset(), CPU)


@pytest.mark.unit
@pytest.mark.parametrize(
    ("task", "stored", "policy"),
    [("copy", "standard", "standard"), ("Copy", "random", "random"), ("read", "standard", "reader")],
)
def test_copy_and_read_are_the_task_level(task, stored, policy):
    training = Training.model_validate({"task": task, "model": {"policy": stored}, "memory": {"retries": 0}})
    assert (training.task, training.model.policy) == ("level", policy)
    assert (
        settings_with(f"training.task={task}", f"training.model.policy={stored}").training.model.policy
        == policy
    )
