"""Real runs, on small boards, through the real services."""

import json
import re
import signal
import subprocess

import numpy as np
import psutil
import pytest
import torch
from PIL import Image

from tests.support.services import TOWERFORGE, alive, eventually, replica, settings_with, towerforge
from towerforge import InputError
from towerforge.client.trainer import TrainerClient
from towerforge.errors import ConflictError, NotFoundError
from towerforge.levels import generate_level, level_from_json, parse_program
from towerforge.processes.stack import LocalStack
from towerforge.settings import load_settings
from towerforge.stores.connection import connect
from towerforge.stores.replay import ReplayStore
from towerforge.v1 import trainer_pb2 as pb
from towerforge_trainer.learning.learner import Learner
from towerforge_trainer.runs import checkpoints
from towerforge_trainer.runs.folder import Manifest, RunFolder
from towerforge_trainer.runs.manager import Manager
from towerforge_trainer.runs.progress import Progress

NAME = "a <b>rün"
LONG_ENOUGH_TO_LEARN = [
    "training.warm_start.steps=150",
    "training.rl.steps=150",
    "training.evaluation.levels=96",
]


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text())


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    runs = tmp_path_factory.mktemp("runs")
    settings = settings_with(f"trainer.runs_dir={runs}", "queue.lease_seconds=1")
    with (
        LocalStack(settings, ["redis", "renderer", "reward", "trainer"]) as stack,
        TrainerClient(stack.address_of("trainer"), settings) as trainer,
    ):
        stack.runs, stack.trainer = runs, trainer
        yield stack


@pytest.fixture(scope="module")
def trained(own):
    """A finished run, whose renderer was killed in the middle of RL."""
    own.trainer.start(NAME, LONG_ENOUGH_TO_LEARN)
    killed = False
    for run in own.trainer.watch(NAME):
        if run.phase == "rl" and run.progress > 0.2 and not killed:
            psutil.Process(replica(own, "renderer").pid).kill()
            killed = True
    assert (killed, run.state) == (True, pb.RUN_STATE_FINISHED), run.error
    return own.runs / NAME


@pytest.mark.timeout(600)
def test_the_reward_alone_improves_on_the_warm_start(trained):
    summary = summary_of(trained)
    untrained, warm_start, rl = (
        summary["held_out"][stage]["exact"] for stage in ("untrained", "warm_start", "rl")
    )
    assert untrained == summary["shuffled_pictures"]["exact"] == 0
    assert rl > warm_start + 0.15


def test_killing_the_renderer_cost_no_episode(own, trained):
    assert replica(own, "renderer").restarts == 1
    with connect(settings_with(f"redis.url={own.address_of('redis')}")) as redis:
        episodes = ReplayStore(redis, 1).episodes(NAME)
    assert [episode.number for episode in episodes] == list(
        range(summary_of(trained)["rl"]["episodes_begun"])
    )
    assert {len(episode.steps) for episode in episodes} == {1, 2, 3}
    assert all(step.reward > -1 and parse_program(step.program) for e in episodes for step in e.steps)


def test_with_shuffled_targets_the_reward_teaches_nothing(own, trained):
    own.trainer.start(
        "control", [*LONG_ENOUGH_TO_LEARN, "training.rl.steps=60", "training.rl.shuffle_targets=true"]
    )
    *_, run = own.trainer.watch("control")
    held_out = summary_of(own.runs / run.name)["held_out"]
    assert held_out["rl"]["exact"] < 0.05 < held_out["warm_start"]["exact"]


def test_the_run_folder_is_complete_and_the_report_stands_alone(trained):
    assert (
        load_settings(config=trained / "settings.yaml").training
        == settings_with(*LONG_ENOUGH_TO_LEARN).training
    )
    assert "evaluation stage=rl" in (trained / "run.log").read_text()
    assert len(list((trained / "checkpoints").iterdir())) == 2
    with Image.open(trained / "progress.gif") as gif:
        assert gif.n_frames == len(list((trained / "grids").iterdir())) == 6
    page = (trained / "report.html").read_text()
    assert {link[:11] for link in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:image/"}
    assert all(
        part in page for part in ("a &lt;b&gt;rün", "only 16 labelled levels", "<polyline", "level.road(")
    )


def test_build_turns_pictures_into_levels(own, trained, client, tmp_path):
    levels = [generate_level(f"build/{n}", (6, 6)) for n in range(6)]
    for number, render in enumerate(client.render(levels, size=48)):
        (tmp_path / f"{number}.png").write_bytes(render.png())
    (tmp_path / "bad.png").write_text("no picture")
    pictures, out = sorted(tmp_path.glob("*.png")), tmp_path / "out"
    result = towerforge(
        "build", *pictures, "--model", trained, "--out", out, "--server", own.address_of("reward"), "--json"
    )
    assert (result.returncode, "not a picture" in json.loads(result.stdout)[-1]["error"]) == (2, True)
    built = [parse_program((out / f"{number}/level.js").read_text()) for number in range(6)]
    assert sum(ours == truth for ours, truth in zip(built, levels, strict=True)) >= 5
    assert level_from_json((out / "0/level.json").read_text()) == built[0]
    assert np.array_equal(Image.open(out / "0/render.png"), client.render(built[:1], size=512)[0].pixels)


def test_the_trainer_refuses_what_would_harm_a_run(own, trained):
    with pytest.raises(InputError, match=r"training\.warm_start\.steps = 150, not 40"):
        own.trainer.start(NAME, ["training.warm_start.steps=40"])
    with pytest.raises(InputError, match="operator's to set"):
        own.trainer.start("new", ["trainer.runs_dir=/"])
    with pytest.raises(InputError, match="folder's name"):
        own.trainer.start("../new")
    with pytest.raises(NotFoundError):
        list(own.trainer.watch("new"))
    with RunFolder(own.runs, "taken").locked(), pytest.raises(ConflictError, match="another trainer"):
        own.trainer.start("taken")
    (own.runs / "taken/report.html").write_text("mine")
    with pytest.raises(InputError, match="would overwrite"):
        own.trainer.start("taken")


def test_the_same_command_resumes_a_killed_run(own, tmp_path):
    arguments = [
        "train",
        "--profile=testing",
        "--set=training.rl.steps=80",
        "--out",
        tmp_path,
        "--server",
        own.address_of("reward"),
    ]

    def saved_rl_steps():
        checkpoint = checkpoints.load_latest(tmp_path / "checkpoints")
        return checkpoint.progress.rl.steps if checkpoint else 0

    with psutil.Popen([TOWERFORGE, *arguments], stderr=subprocess.DEVNULL) as command:
        try:
            eventually(saved_rl_steps, 120)
            family = command.children(recursive=True)
            trainer = next(process for process in family if "towerforge_trainer" in process.cmdline())
            trainer.kill()
        finally:
            command.send_signal(signal.SIGKILL)
    eventually(lambda: not alive(family))
    saved = saved_rl_steps()
    assert 0 < saved < 80

    result = towerforge(*arguments, "--json")
    assert result.returncode == 0, result.stderr
    rl = json.loads(result.stdout)["rl"]
    assert rl["episodes_stored"] == rl["episodes_begun"]
    assert f"training phase=rl steps_done={40 + saved}" in (tmp_path / "run.log").read_text()


def test_a_checkpoint_restores_everything_and_a_damaged_one_is_passed_over(tmp_path):
    settings, progress = settings_with().training, Progress()
    learner, other = (Learner(settings, torch.device("cpu")) for _ in range(2))

    def step(of):
        noise = torch.rand(1, generator=of.generator)
        of.update(sum((p - noise).square().sum() for p in of.policy.parameters()), 0.01, 0.5)

    for _ in range(2):
        step(learner)
        progress.rl.add({"reward": 0.5})
        checkpoints.save(tmp_path, checkpoints.Checkpoint(settings, progress, learner.tensors()))
    older, newest = sorted(tmp_path.iterdir())
    newest.write_bytes(newest.read_bytes()[:-100])

    checkpoint = checkpoints.load_latest(tmp_path)
    other.restore(checkpoint.tensors)
    step(other)
    assert checkpoint.progress.rl.steps == 1
    torch.testing.assert_close(other.tensors(), learner.tensors(), rtol=0, atol=0)

    older.write_bytes(b"")
    with pytest.raises(InputError, match="every checkpoint"):
        checkpoints.load_latest(tmp_path)


def test_runs_can_be_stopped_resumed_listed_and_fetched(own, trained, tmp_path):
    def runs(*arguments):
        return towerforge("runs", *arguments, "--server", own.address_of("trainer"))

    assert runs("start", "long", "--set", "training.rl.steps=100000").returncode == 0
    assert "only one trains at a time" in runs("start", "second").stderr
    eventually(lambda: any(run.phase == "rl" and run.progress for run in own.trainer.runs()), 60)
    assert runs("stop", "long").stdout == "long is stopped\n"
    assert own.trainer.start("long").phase == "rl"
    own.trainer.stop("long")
    assert {run["name"]: run["state"] for run in json.loads(runs("list", "--json").stdout)}.items() >= {
        NAME: "finished",
        "long": "stopped",
    }.items()

    (trained / "link").symlink_to(own.runs / "long/run.json")
    assert runs("fetch", NAME, "--out", tmp_path).returncode == 0
    fetched = {
        path.relative_to(tmp_path): path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()
    }
    assert fetched == {p.relative_to(trained): p.read_bytes() for p in trained.rglob("[!.]*.*")}
    assert runs("fetch", NAME, "../long/run.json", "--out", tmp_path).returncode == 2


def test_a_run_that_keeps_killing_its_trainer_is_given_up(tmp_path):
    settings = settings_with(f"trainer.runs_dir={tmp_path}")
    RunFolder(tmp_path, "heavy").record(Manifest(state="running", training=settings.training, tries=3))
    manager = Manager(settings, "unused", None, torch.device("cpu"))
    manager.resume_interrupted()
    (run,) = manager.describe_all()
    assert (run.state, "short of memory" in run.error) == (pb.RUN_STATE_FAILED, True)
