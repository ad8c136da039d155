"""A run keeps the reward that it began with, until it is told to change it."""

import json
import shutil

import pytest

from tests.support.services import ROOT, settings_with
from tests.support.training import CPU, run_in, steps_of
from towerforge import Client, ConflictError, InputError
from towerforge.levels import Level
from towerforge.processes.stack import LocalStack
from towerforge.rpc import wire
from towerforge.settings import Settings
from towerforge.settings.presets import Presets
from towerforge.v1 import replay_pb2
from towerforge.v1.trainer_pb2 import EvaluateRunRequest
from towerforge_trainer.inference import Inference
from towerforge_trainer.runs.folder import RunFolder
from towerforge_trainer.runs.run import Run
from towerforge_trainer.training.reward_client import RewardClient

ENDLESS = ("training.rl.steps=1000", "training.rl.staleness=0", "training.model.policy=random")


def weights_after_a_step(run, client, store):
    with steps_of(run, client, store) as steps:
        next(steps)
        run.checkpoint()
    return run.progress.reward_weights


def test_a_resumed_run_keeps_its_weights_unless_one_is_given(client, store, tmp_path):
    presets = Presets(Settings().data_dir)
    name = presets.save(None, {"color": 1, "ssim": 2})

    def resume(*changes):
        return weights_after_a_step(
            run_in(tmp_path, *ENDLESS, f"training.preset={name}", *changes), client, store
        )

    assert resume() == [{"color": 1, "ssim": 2}]
    presets.path(name).write_text('{"weights": {"ms_ssim": 1}}')
    assert resume() == [{"color": 1, "ssim": 2}]
    assert resume("reward.weights.color=5")[1:] == resume()[1:] == [{"color": 5, "ssim": 2}]


def test_given_weights_count_from_the_start_until_another_preset_is_chosen(client, store, tmp_path):
    def resume(*changes):
        return weights_after_a_step(run_in(tmp_path, *ENDLESS, *changes), client, store)[-1]

    given = {"match": 2.55, "ssim": 0.15, "color": 5}
    assert resume("reward.weights.color=5", "reward.weights.lpips=0") == resume() == given
    assert resume("training.preset=fast") == client.weights("fast")


@pytest.mark.slow
def test_a_weight_can_be_given_its_default_again(client, store, tmp_path):
    for weight in (5, 0.15):
        run = run_in(tmp_path, *ENDLESS, f"reward.weights.color={weight}")
        assert weights_after_a_step(run, client, store)[-1]["color"] == weight


def test_eval_scores_by_the_reward_of_the_run(client, store, tmp_path, monkeypatch):
    preset = Presets(Settings().data_dir).save(None, {"ssim": 1})
    run = run_in(tmp_path / "run", *ENDLESS, f"training.preset={preset}", "reward.weights.color=3")
    assert weights_after_a_step(run, client, store) == [{"ssim": 1, "color": 3}]
    fingerprints, score = set(), RewardClient.score

    def noting(*arguments, **options):
        groups = score(*arguments, **options)
        fingerprints.update(each.fingerprint.partition("-")[0] for group in groups for each in group)
        return groups

    monkeypatch.setattr(RewardClient, "score", noting)
    Inference(settings_with(f"trainer.runs_dir={tmp_path}"), client, CPU).evaluate(
        EvaluateRunRequest(run="run")
    )
    assert fingerprints == {run.progress.reward.fingerprint}


@pytest.mark.parametrize(
    "change", ["training.preset=fast", pytest.param("reward.weights.color=50", marks=pytest.mark.slow)]
)
def test_replay_holds_only_rewards_of_the_present_weights(client, store, tmp_path, change):
    run = run_in(tmp_path, "training.rl.steps=1000", "training.rl.staleness=1", "reward.weights.ssim=50")
    with steps_of(run, client, store) as steps:
        next(steps)
        run.live.request([change])
        next(steps)
        episodes = replay_pb2.Memory.FromString(run._replay.snapshot()).episodes
    weights = dict.fromkeys(client.weights(), 0) | run.progress.reward_weights[-1]
    blank = client.render([Level.empty((6, 6))], size=48)[0].pixels
    assert len(run.progress.reward_weights) == 2 and [each.number for each in episodes] == [0, 1, 2, 3]
    for episode in episodes:
        kept, target = [episode.best, *episode.steps], wire.pixels_of(episode.target)
        scores = client.score([step.program for step in kept], target, baseline=blank, weights=weights)
        assert [step.reward for step in kept] == pytest.approx([score.reward for score in scores], abs=1e-3)


def test_a_released_run_keeps_its_weights_under_other_defaults(client, store, tmp_path):
    shutil.copytree(ROOT / "tests/released/0.1/copier", tmp_path / "run")
    folder = RunFolder(tmp_path, "run")
    # Its release had no such setting, as it has none of those that later ones add.
    manifest = json.loads((folder.path / "run.json").read_text())
    del manifest["given"]["reward.weights.lpips"]
    (folder.path / "run.json").write_text(json.dumps(manifest))
    folder.settings.write_text(folder.settings.read_text().replace("    lpips: 0.0\n", ""))
    run = Run(folder, Settings(training=folder.manifest().training), frozenset(), CPU)
    assert "lpips" in client.weights()
    assert weights_after_a_step(run, client, store) == [{"color": 1, "ssim": 1}]
    assert [(each.step, each.weights) for each in run.progress.rewards] == [(0, {"color": 1, "ssim": 1})]


def test_a_term_that_a_run_cannot_serve_fails_it_at_the_start(client, store, tmp_path):
    with pytest.raises(InputError, match="the term difficulty needs"):
        weights_after_a_step(run_in(tmp_path, "training.preset=level"), client, store)


@pytest.mark.slow
@pytest.mark.parametrize(("backend", "message"), [(None, "lpips is off"), ("lpips", "lpips by lpips alex")])
def test_a_run_begun_with_lpips_resumes_with_no_other(
    client, store, trunk, tmp_path, monkeypatch, backend, message
):
    def resume(client, *changes):
        run = run_in(tmp_path / "run", *ENDLESS, "reward.weights.lpips=1", *changes)
        return weights_after_a_step(run, client, store)

    assert "lpips" in resume(client)[0]
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    network = [f"reward.lpips_trunk={trunk}", f"reward.lpips_backends={backend}"] if backend else []
    with (
        LocalStack(
            settings_with("reward.weights.lpips=1", *network), ["redis", "renderer", "reward"]
        ) as stack,
        Client(stack.address_of("reward")) as other,
    ):
        with pytest.raises(ConflictError, match=message):
            resume(other)
        assert not {"lpips", "resnet18"} & resume(other, "reward.weights.lpips=0")[-1].keys()
