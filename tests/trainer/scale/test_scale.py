"""Several processes that train against one stack."""

import json
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
import torch

from tests.support.services import alive, eventually
from tests.support.training import BRIEF, saved_episodes, summary_of
from towerforge.processes.child import free_port
from towerforge_trainer.training import checkpoints


def options(stack, out, *changes):
    given = [*BRIEF, "training.warm_start.steps=2", *changes]
    return [
        "--profile=testing",
        "--server",
        stack.address_of("reward"),
        "--out",
        out,
        *(f"--set={each}" for each in given),
    ]


@pytest.mark.slow
def test_two_ranks_train_hold_equal_weights_and_resume(stack, tmp_path):
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
    ]
    own = options(stack, tmp_path, "training.rl.steps=12", "training.checkpoint_seconds=0.3")

    def command():
        return [*launcher, f"--master-port={free_port()}", "-m", "towerforge_trainer.scale.ranks", *own]

    def saved():
        checkpoint = checkpoints.load_latest(tmp_path / "checkpoints")
        return checkpoint.progress.rl.steps if checkpoint else 0

    with psutil.Popen(command(), stderr=subprocess.DEVNULL) as first:
        try:
            eventually(saved, 120)
            family = first.children(recursive=True)
            max((each for each in family if each.ppid() == first.pid), key=lambda each: each.pid).kill()
            first.wait(60)
        finally:
            with suppress(psutil.NoSuchProcess):
                first.terminate()
    eventually(lambda: not alive(family))
    assert 0 < (before := saved()) < 12

    second = subprocess.run(command(), capture_output=True, text=True, timeout=200)
    assert second.returncode == 0, second.stderr
    one, other = json.loads(second.stdout)["weights"]
    assert one == other
    assert f"training phase=rl steps_done={2 + before}" in (tmp_path / "logs/run.log").read_text()
    assert summary_of(tmp_path)["rl"]["episodes"] == 2 * 2 * 12
    episodes = saved_episodes(tmp_path)
    assert {episode.origin for episode in episodes} >= {n for n in range(48) if n % 8 != 6}
    # The second rank plays every retry here, and takes up targets that the first one met.
    assert any(episode.retries and episode.origin % 4 < 2 for episode in episodes)


@pytest.mark.frameworks
@pytest.mark.timeout(600)
def test_a_population_of_two_exchanges_weights_and_settings(stack, tmp_path):
    own = options(
        stack,
        tmp_path,
        "training.rl.steps=6",
        "training.checkpoints_kept=9",
        "training.evaluation.validation_levels=8",
    )
    command = [sys.executable, "-m", "towerforge_trainer.scale.population", "--size=2", "--interval=4", *own]
    result = subprocess.run(command, capture_output=True, text=True, timeout=500)
    assert result.returncode == 0, result.stderr
    runs = [
        tmp_path / member["run"]
        for member in json.loads((tmp_path / "population.json").read_text())["members"]
    ]
    donor, heir = sorted(runs, key=lambda run: "took over" in (run / "logs/run.log").read_text())
    assert f"took over source={donor.name}" in (heir / "logs/run.log").read_text()

    given, taken = (
        checkpoints.load(run / "checkpoints", "step-000000006.safetensors") for run in (donor, heir)
    )
    torch.testing.assert_close(taken.tensors, given.tensors, rtol=0, atol=0)
    ends = [checkpoints.load_latest(run / "checkpoints") for run in (donor, heir)]
    assert [end.progress.rl.steps for end in ends] == [6, 6]
    assert ends[1].progress.validations[0] == given.progress.validations[0]
    ratios = [
        getattr(ends[1].settings.rl, name) / getattr(given.settings.rl, name)
        for name in ("learning_rate", "entropy_bonus")
    ]
    assert {round(ratio, 6) for ratio in ratios} <= {0.8, 1.2}

    # A population that was killed before its end goes on from each member's own checkpoint.
    for run in runs:
        (run / "checkpoints" / checkpoints.latest_name(run / "checkpoints")).unlink()
    result = subprocess.run(command, capture_output=True, text=True, timeout=500)
    assert result.returncode == 0, result.stderr
    for run, end in zip((donor, heir), ends, strict=True):
        assert "steps_done=0" not in (run / "logs/run.log").read_text().rpartition(" training ")[2]
        again = checkpoints.load_latest(run / "checkpoints")
        assert (again.progress.phase, again.settings) == ("report", end.settings)
