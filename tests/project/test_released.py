"""What a release promised: its public surface, and the files that it wrote. Never edit those samples."""

import json
import shutil
import subprocess
from unittest.mock import patch

import pytest
import torch

from tests.support import surface
from tests.support.cli import run_cli
from tests.support.services import ROOT, towerforge
from towerforge.client.chat import ChatEndpoint
from towerforge.client.trainer import TrainerClient
from towerforge.feedback import tables
from towerforge.feedback.store import RatingStore
from towerforge.game import generate, playtest, replay
from towerforge.levels import Level, level_from_json, load_kit, parse_program
from towerforge.media.skin_file import Skin
from towerforge.settings import Settings, load_settings
from towerforge.settings.presets import Presets
from towerforge.stores.run_status import Curves, EpisodeSamples
from towerforge.tiled import read_tiled
from towerforge.v1 import replay_pb2, trainer_pb2
from towerforge_reward.storage.uploads import Uploads
from towerforge_trainer.runs.folder import RunFolder
from towerforge_trainer.tasks.level.reader.weights import load_reader
from towerforge_trainer.tasks.registry import load_trained

RELEASED = ROOT / "tests/released"


@pytest.fixture
def samples(tmp_path):
    return shutil.copytree(RELEASED / "0.1", tmp_path / "samples")


def test_the_documented_surface_only_grows():
    assert sorted(surface.recorded() - surface.facts()) == [], (
        "these were released, and programs rely on them"
    )


@pytest.mark.unit
def test_a_level_starts_with_the_released_gold_and_lives_unless_its_kit_has_others():
    assert (Level(["." * 6] * 6).gold, Level(["." * 6] * 6).lives) == (200, 20)


def test_what_the_docs_show_is_recorded():
    shown = surface.facts(surface.documented_code())
    assert sorted(shown - surface.recorded()) == [], "if these are to be public for good, run `make promise`"


@pytest.mark.unit
@pytest.mark.parametrize(
    ("changed", "breaks"),
    [
        (lambda a, b=1, c=2, *, d=3: 0, False),
        (lambda a, c=2, b=1: 0, True),
        (lambda a, b=1, *, c: 0, True),
        (lambda a, *, b=1: 0, True),
        (lambda a, b=2: 0, True),
    ],
)
def test_a_break_takes_a_fact_away(changed, breaks):
    before, after = (set(surface.python_facts("f", each, bool)) for each in (lambda a, b=1: 0, changed))
    assert bool(before - after) == breaks


def test_the_protos_only_grow(tmp_path):
    def breaks(folder):
        command = [ROOT / "node_modules/.bin/buf", "breaking", "--against", RELEASED / "protos.binpb"]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)

    assert (found := breaks(ROOT)).returncode == 0, found.stdout + found.stderr
    shutil.copy(ROOT / "buf.yaml", tmp_path)
    reward = shutil.copytree(ROOT / "protos", tmp_path / "protos") / "towerforge/v1/reward.proto"
    reward.write_text(reward.read_text().replace("bool early = 14;", ""))
    assert '"early"' in breaks(tmp_path).stdout


def test_levels_and_their_games(samples):
    level = parse_program((samples / "level.js").read_text())
    assert level == level_from_json((samples / "level.json").read_text())
    assert (level.size, len(level.objects), level.skins, level.theme) == ((8, 6), 5, ["mossy"], "desert")
    end = replay(level, json.loads((samples / "replay.json").read_text())["actions"])
    assert (end["phase"], end["tick"], end["gold"], end["lives"]) == ("won", 713, 151, 20)
    assert ([tower["kills"] for tower in end["towers"]], playtest(level).difficulty) == (
        [14, 57, 9, 4, 0, 0],
        0.4906,
    )


@pytest.mark.parametrize(
    ("seed", "size", "recorded"),
    [
        (0, (12, 12), (0.4906, 916, 115, 2673)),
        (1, (20, 14), (0.4875, 3045, 232, 7180)),
        (2, (9, 32), (0.5031, 1818, 102, 4712)),
        (5, (16, 16), (0.5, 1790, 201, 5311)),
    ],
)
def test_levels_of_road_cells_play_as_they_did_in_the_first_release(seed, size, recorded):
    (entry,) = generate(1, seed, size=size)
    result = playtest(entry.level)
    end = replay(entry.level, result.replay)
    assert (result.difficulty, end["tick"], end["gold"], sum(map(sum, result.leaks))) == recorded


def test_a_level_with_routes_and_a_backdrop():
    folder = RELEASED / "0.2"
    level, stored = parse_program((folder / "level.js").read_text()), (folder / "level.json").read_text()
    assert level == level_from_json(stored) and list(level.terrain) == json.loads(stored)["terrain"]
    assert [(route.width, route.smooth) for route in level.routes] == [(1, True), (2, False)]
    assert level.routes[0].length == pytest.approx(61.749536642565)
    assert (folder / level.backdrop).is_file()
    end = replay(level, json.loads((folder / "replay.json").read_text())["actions"])
    assert (end["phase"], end["tick"], end["gold"], end["lives"]) == ("won", 1030, 116, 20)
    assert read_tiled(folder / "level.tmj").level == read_tiled(folder / "level.tmx").level == level


def test_kits_and_skins(samples):
    assert list(load_kit(samples / "kit").objects["well"].span) == [1, 1]
    skin = Skin.decode((samples / "kit/small.skin").read_bytes())
    assert (max(skin.present.shape), len(skin.values)) == (16, skin.present.sum())


def test_the_data_folder(samples, client):
    ratings = RatingStore(data := samples / "data").all()
    assert [(each.rater, each.choice, each.stars, each.note) for each in ratings] == [
        ("Zoë", "second", None, "=1+1"),
        ("sam", None, 4, ""),
    ]
    assert all(
        tables.read((samples / f"ratings.{kind}").read_bytes()) == ratings for kind in ("csv", "jsonl")
    )
    assert Presets(data).get("calibrated-1") == {"color": 1.5, "ssim": 0.5}
    uploaded = client.upload(program := (samples / "level.js").read_text())
    assert Uploads(data / "targets", 0).get(uploaded).program == program


@pytest.mark.parametrize(
    ("name", "task", "shown", "replayed"),
    [("copier", "copy", 2, 2), ("reading", "read", 0, 0), ("designer", "design", 2, 0)],
)
def test_a_stopped_run_opens_trains_to_its_end_and_builds(
    samples, stack, client, name, task, shown, replayed
):
    folder = RunFolder(stack.runs, f"released-{name}")
    shutil.copytree(samples / name, folder.path)
    checkpoint = load_trained(folder.path, Settings(), frozenset(), torch.device("cpu")).checkpoint
    assert load_settings(config=folder.settings).training == checkpoint.settings == folder.manifest().training
    curves, kept = (kind.read((folder.path / kind.file).read_bytes()) for kind in (Curves, EpisodeSamples))
    assert (curves.task, curves.episodes, curves.has_samples, len(kept.exhibits)) == (
        task,
        2,
        shown > 0,
        shown,
    )
    assert len(replay_pb2.Memory.FromString(checkpoint.replay).episodes) == replayed
    with TrainerClient(stack.address_of("trainer"), Settings()) as trainer:
        trainer.start(folder.name, [f"training.task={task}"])
        *_, ended = trainer.watch(folder.name)
        assert (ended.state, ended.error) == (trainer_pb2.RUN_STATE_FINISHED, "")
        if task == "design":
            (program,) = trainer.design(folder.name, 1, "0", 0.5, (8, 8))
        else:
            view = client.render([samples.joinpath("level.js").read_text()], size=96)[0].png()
            program = trainer.build(view, run=folder.name, grid=(8, 8), budget=4).program
    assert parse_program(program).size == (8, 8)
    assert json.loads(folder.summary.read_text())["rl"]["episodes"] == 4


def test_a_reader(samples):
    assert load_reader(samples / "reader").shape == (32, 1)


def test_a_benchmark_goes_on_with_its_tasks_and_saved_answers(stack, tmp_path):
    shutil.copytree(ROOT / "tests/released/0.2", tmp_path, dirs_exist_ok=True)
    shared = "--json", "--server", stack.address_of("reward")
    made = run_cli(
        "dataset", "--from=tasks/train", "--size=32", "--test-share=0", "--out=again", *shared, cwd=tmp_path
    )
    assert json.loads(made.stdout)["train"] == 1
    assert (tmp_path / "again/dataset.json").read_text() == (tmp_path / "tasks/dataset.json").read_text()
    asking = (
        "--model=m",
        "--turns=2",
        "--param=temperature=0",
        "--url=http://127.0.0.1:8000/v1",
        "--preset=fast",
    )
    with patch.object(ChatEndpoint, "complete", side_effect=AssertionError("a saved answer was asked again")):
        (row,) = json.loads(
            run_cli("bench", "tasks/train", *asking, "--out=bench", *shared, cwd=tmp_path).stdout
        )
    assert (row["name"], row["reward"]) == ("m-2-turns", 1)


def test_folders_that_commands_go_on_with(samples, stack):
    server = ("--server", stack.address_of("reward"))
    grown = towerforge("dataset", "--count=2", "--grid=6", "--size=32", "--out=dataset", *server, cwd=samples)
    assert grown.returncode == 0, grown.stderr
    assert len((samples / "dataset/text.jsonl").read_text().splitlines()) == 2
    # Only a level that `build.json` does not vouch for is set aside.
    assert (
        towerforge("build", ROOT / "examples/sketch.jpg", "--out=built", *server, cwd=samples).returncode == 0
    )
    assert list(samples.glob("built/sketch/level.old*")) == []
