"""Real runs, on small boards, through the real services."""

import json
import random
import re
import signal
import subprocess
import time

import numpy as np
import psutil
import pytest
import torch
from PIL import Image

from tests.support.services import TOWERFORGE, alive, eventually, replica, settings_with, towerforge
from tests.support.training import BRIEF, replay_of, run_in, saved_episodes, summary_of, train
from towerforge import Client, InputError
from towerforge.client.trainer import TrainerClient
from towerforge.errors import ConflictError, NotFoundError
from towerforge.levels import generate_level, level_from_json, parse_program
from towerforge.processes.stack import LocalStack
from towerforge.settings import load_settings
from towerforge.v1 import trainer_pb2 as pb
from towerforge_trainer.runs.folder import RunFolder
from towerforge_trainer.tasks.level.evaluation import faults_of
from towerforge_trainer.training import checkpoints

NAME = "a <b>rün"
LONG_ENOUGH_TO_LEARN = [
    "training.warm_start.steps=80",
    "training.warm_start.batch_size=8",
    "training.rl.steps=48",
    "training.episode_steps=2",
    "training.evaluation.levels=32",
    "training.checkpoint_seconds=10",
]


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
    assert untrained == summary["held_out"]["rl"]["exact_with_shuffled_pictures"] == 0
    assert rl > warm_start + 0.1


def test_killing_the_renderer_cost_no_episode(own, trained):
    assert replica(own, "renderer").restarts == 1
    episodes = saved_episodes(trained)
    # The first episode of each batch of 8 is a retry, unless no target is unsolved.
    assert {episode.origin for episode in episodes} >= {n for n in range(48 * 8) if n % 8}
    assert summary_of(trained)["rl"]["episodes"] == 48 * 8
    assert {len(episode.steps) for episode in episodes} >= {1, 2}
    assert any(episode.retries for episode in episodes)
    assert all(step.reward > -1 and parse_program(step.program) for e in episodes for step in e.steps)


def test_with_shuffled_targets_the_reward_teaches_nothing(own, trained):
    own.trainer.start(
        "control",
        [
            *LONG_ENOUGH_TO_LEARN,
            "training.rl.steps=8",
            "training.rl.shuffle_targets=true",
            "training.evaluation.points=1",
        ],
    )
    *_, run = own.trainer.watch("control")
    held_out = summary_of(own.runs / run.name)["held_out"]
    assert held_out["rl"]["exact"] < held_out["warm_start"]["exact"]


def test_the_run_folder_is_complete_and_the_report_stands_alone(trained):
    assert (
        load_settings(config=trained / "settings.yaml").training
        == settings_with(*LONG_ENOUGH_TO_LEARN).training
    )
    assert " validation step=" in (trained / "logs/run.log").read_text()
    assert len(list((trained / "checkpoints").iterdir())) == 2
    with Image.open(trained / "progress.gif") as gif:
        assert gif.n_frames == len(list((trained / "grids").iterdir())) == 5
    page = (trained / "report.html").read_text()
    assert {link[:11] for link in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:image/"}
    assert all(
        part in page
        for part in (
            "a &lt;b&gt;rün",
            "only 16 labelled levels",
            "<polyline",
            "level.road(",
            "Failed episodes",
        )
    )


@pytest.mark.slow
def test_build_turns_pictures_into_levels(own, trained, client, tmp_path):
    levels = [generate_level(f"build/{n}", (6, 6)) for n in range(2)]
    for number, render in enumerate(client.render(levels, size=48)):
        (tmp_path / f"{number}.png").write_bytes(render.png())
    (tmp_path / "bad.png").write_text("no picture")
    pictures, out = sorted(tmp_path.glob("*.png")), tmp_path / "out"
    result = towerforge(
        "build", *pictures, "--model", trained, "--out", out, "--server", own.address_of("reward"), "--json"
    )
    assert (result.returncode, "not a picture" in json.loads(result.stdout)[-1]["error"]) == (2, True)
    built = [parse_program((out / f"{number}/level.js").read_text()) for number in range(2)]
    assert sum(map(len, map(faults_of, built, levels))) <= 1
    assert level_from_json((out / "0/level.json").read_text()) == built[0]
    assert np.array_equal(Image.open(out / "0/render.png"), client.render(built[:1], size=512)[0].pixels)


def test_the_trainer_refuses_what_would_harm_a_run(own, trained):
    with pytest.raises(InputError, match=r"training\.warm_start\.steps = 80, not 40"):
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


@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    "kills",
    [pytest.param(1, marks=pytest.mark.slow), pytest.param(5, marks=pytest.mark.stress, id="5-local")],
)
def test_a_deterministic_run_that_is_killed_ends_with_the_weights_of_an_unbroken_one(own, tmp_path, kills):
    steps = 4 + 8 * kills
    recipe = [
        *BRIEF,
        *("training.deterministic=true", "training.checkpoint_seconds=0.4", "training.board=7x7"),
        *("training.warm_start.steps=40", f"training.rl.steps={steps}", "training.rl.batch_size=4"),
        *(
            "training.curriculum.stages=2",
            "training.rl.rule=ppo",
            "training.model.history=true",
            "training.memory.episodes=16",
        ),
    ]
    broken, rng = tmp_path / "broken", random.Random(kills)
    arguments = ["train", "--profile=testing", *(f"--set={each}" for each in recipe), "--out", broken]
    arguments += ["--server", own.address_of("reward")]

    def saved():
        checkpoint = checkpoints.load_latest(broken / "checkpoints")
        return checkpoint.progress.steps if checkpoint else 0

    # Each start has a new, empty Redis, so replay too must come from the checkpoint.
    for point in sorted(rng.sample(range(38, 40 + steps // 2), kills)):
        earlier = saved()
        with psutil.Popen([TOWERFORGE, *arguments], stderr=subprocess.DEVNULL) as command:
            try:
                eventually(lambda: saved() > max(point, earlier), 120)  # noqa: B023
                time.sleep(rng.uniform(0, 0.4))
                family = command.children(recursive=True)
                next(process for process in family if "towerforge_trainer" in process.cmdline()).kill()
            finally:
                command.send_signal(signal.SIGKILL)
        eventually(lambda: not alive(family))  # noqa: B023
    assert saved() < 40 + steps
    result = towerforge(*arguments)
    assert result.returncode == 0, result.stderr
    assert (broken / "logs/run.log").read_text().count(" training phase=") == kills + 1

    with Client(own.address_of("reward")) as client, replay_of(own) as store:
        train(run_in(tmp_path / "whole", *recipe, "training.checkpoint_seconds=600"), client, store)
    ours, whole = (checkpoints.load_latest(tmp_path / name / "checkpoints") for name in ("broken", "whole"))
    torch.testing.assert_close(ours.tensors, whole.tensors, rtol=0, atol=0)
    assert (ours.replay, ours.progress.curriculum) == (whole.replay, whole.progress.curriculum)
    assert len(ours.replay) > 10_000 and ours.progress.curriculum.stage == 1


def test_eval_measures_any_checkpoint_with_intervals(own, trained):
    older, newest = sorted((trained / "checkpoints").iterdir())
    result = towerforge("runs", "eval", NAME, "--json", "--trainer", own.address_of("trainer"))
    found = json.loads(result.stdout)
    exact = found["measures"]["exact"]
    assert (found["checkpoint"], found["levels"]) == (newest.name, 32)
    assert exact["low"] < exact["mean"] == summary_of(trained)["held_out"]["rl"]["exact"] <= exact["high"]
    result = towerforge("eval", older, "--levels=4", "--server", own.address_of("reward"))
    assert re.match(
        rf"{older.name} on 4 levels of the set copy-1-\w{{12}}\nmeasure +mean +95% interval", result.stdout
    )
    with pytest.raises(NotFoundError, match=newest.name):
        own.trainer.evaluate(NAME, "../run.json")
    with pytest.raises(InputError, match="trained for the task level"):
        own.trainer.design(NAME, 1, "0", 0.5, (0, 0))


@pytest.mark.slow
def test_smoke_goes_through_every_service(tmp_path):
    result = towerforge("train", "--smoke", "--profile=testing", "--json", cwd=tmp_path)
    summary = json.loads(result.stdout)
    assert (summary["warm_start"]["steps"], summary["rl"]["steps"], list(tmp_path.iterdir())) == (2, 2, [])


def test_runs_can_be_stopped_resumed_listed_and_fetched(own, trained, tmp_path):
    def runs(*arguments):
        return towerforge("runs", *arguments, "--trainer", own.address_of("trainer"))

    assert (
        runs(
            "start", "long", "--set", "training.rl.steps=100000", "--set", "training.warm_start.steps=0"
        ).returncode
        == 0
    )
    assert "only one trains at a time" in runs("start", "second").stderr
    eventually(lambda: any(run.phase == "rl" and run.progress for run in own.trainer.runs()), 60)
    assert runs("set", "long", "training.rl.entropy_bonus=0.25").returncode == 0
    assert "entropy_bonus: 0.25" in (own.runs / "long/settings.yaml").read_text()
    with pytest.raises(InputError, match="cannot change"):
        own.trainer.change("long", ["training.board=8x8"])
    with pytest.raises(ConflictError, match="not under way"):
        own.trainer.change(NAME, ["log.level=debug"])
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
