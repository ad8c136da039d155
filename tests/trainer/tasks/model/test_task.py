"""Training the agent that writes Three.js, on folders of models and of pictures."""

import random
import shutil

import numpy as np
import pytest
import torch
import trimesh
from PIL import Image

from tests.support.language_model import endpoint
from tests.support.marks import slow
from tests.support.services import ROOT
from tests.support.training import run_in, saved_episodes, steps_of, summary_of, train
from towerforge.errors import InputError
from towerforge.meshes.surface import Surface, compare
from towerforge.models.generator import random_program
from towerforge.models.meshing import mesh_of
from towerforge.models.program import Program
from towerforge_trainer.tasks.model.rl import game_models
from towerforge_trainer.tasks.model.rl.proposals import candidates_in, messages_for
from towerforge_trainer.tasks.model.rl.targets import Targets, family_of
from towerforge_trainer.tasks.model.search import shape_fitting
from towerforge_trainer.tasks.model.weights import load_policy

TINY = [
    "training.task=model",
    "training.model.width=32",
    "training.model.layers=1",
    "training.warm_start.steps=1",
    "training.warm_start.batch_size=2",
    "training.memory.batch_size=2",
]
BOX = Program(np.array([0, 0, 0, 48, 48, 48]), np.array([[0, 1, 0, 0, 0, 48, 0, 48, 0, 48, 24, 24, 24]]))


@pytest.fixture
def models(tmp_path):
    (folder := tmp_path / "models").mkdir()
    trimesh.creation.icosphere(1).export(folder / "ball.glb")
    shutil.copy(ROOT / "examples/city/fountain.glb", folder / "fountain.GLB")
    shutil.copy(ROOT / "examples/tower.png", folder / "preview.png")
    (folder / "cut.glb").write_bytes((folder / "ball.glb").read_bytes()[:100])
    return folder


@pytest.mark.parametrize("rule", ["ppo", *slow("grpo")])
def test_the_learning_rule_alone_changes_the_policy(models, client, store, tmp_path, rule):
    changes = f"trainer.targets={models}", f"training.rl.rule={rule}", "training.memory.episodes=0"
    run = run_in(tmp_path / "run", *TINY, *changes, "training.rl.batch_size=3", "training.rl.entropy_bonus=0")
    with steps_of(run, client, store) as steps:
        next(steps)
        before = run.policy.part.readout.detach().clone()
        list(steps)
    assert (run.policy.part.readout - before).abs().max() > 1e-5
    assert run.progress.events["mutations_kept"]


def test_a_run_from_the_shipped_policy_reports_before_and_after(models, client, store, tmp_path):
    width, layers = (shipped := load_policy()).shape
    shape = f"training.model.width={width}", f"training.model.layers={layers}", "training.warm_start.steps=0"
    train(run_in(out := tmp_path / "run", *TINY, *shape, f"trainer.targets={models}"), client, store)
    assert summary_of(out)["held_out"]["untrained"]["f_score"] > 0.7
    # Of the first two files, one is damaged.
    assert summary_of(out)["held_out_levels"] == 1
    report = (out / "report.html").read_text()
    assert "Before RL" in report and "After RL" in report and "new THREE.Mesh(" in report
    assert len(episodes := saved_episodes(out)) == 2 and all(each.best.reward > 0.7 for each in episodes)
    assert not torch.equal(load_policy(out).places, shipped.places)


def test_rl_learns_from_pictures(client, store, tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    shutil.copy(ROOT / "examples/tower.png", folder)
    Image.new("RGB", (32, 32)).save(folder / "blank.png")
    train(run_in(out := tmp_path / "run", *TINY, f"trainer.targets={folder}"), client, store)
    (episode,) = saved_episodes(out)
    assert 0 < episode.best.reward < 1 and "f_score" not in summary_of(out)["held_out"]["rl"]


def test_a_folder_with_nothing_readable_is_refused(client, store, tmp_path):
    (tmp_path / "cut.glb").write_bytes(b"glTF")
    with pytest.raises(InputError, match=r"nothing in .* cut\.glb"):
        Targets(tmp_path, 8, 0).any(client)


@pytest.mark.slow
def test_the_games_models_all_differ_and_none_is_left_out(client):
    beyond = game_models.program_of(game_models.NAMES[0]).replace(
        "Model(0)", f"Model({len(game_models.NAMES)})"
    )
    targets = Targets(None, 8, 0).load(game_models.NAMES, client)
    assert len({target.mesh.triangles.tobytes() for target in targets.values()}) == len(game_models.NAMES)
    assert client.render([beyond], size=16)[0].error


@pytest.mark.unit
def test_families_are_held_out_whole(tmp_path):
    for name in [*(f"Wall{n:02}" for n in range(30)), *(f"{a}-{n}" for a in "abcdefghij" for n in range(2))]:
        (tmp_path / f"{name}.glb").touch()
    targets = Targets(tmp_path, 100, 0)
    assert len(targets.held_out) == 10 and len(targets.trained) == 40
    assert not set(map(family_of, targets.held_out)) & set(map(family_of, targets.trained))


@pytest.mark.unit
def test_mutations_bring_a_box_close_to_a_known_shape():
    scores = []
    for seed in range(8):
        program = random_program(random.Random(seed))
        target, start = mesh_of(program), BOX._replace(header=program.header)
        fitted = shape_fitting.fitted(start, target, 100, np.random.default_rng(0))
        assert fitted.repaired().to_bytes() == fitted.to_bytes()
        scores.append(
            [compare(Surface.of(mesh_of(each)), Surface.of(target)).f_score for each in (start, fitted)]
        )
    before, after = np.mean(scores, axis=0)
    assert before < 0.7 and after > 0.92


@pytest.mark.unit
def test_a_proposal_gives_each_edit_alone_and_all_together():
    answer = """Try:
        part 0: Cylinder x 0..48 y 0..30 z 0..48 #FF0000
        add cone x 0..48 y 48..30 z 0..999 #0000ff
        remove 7, and remove 0"""
    changed, added, together = candidates_in(answer, BOX)
    assert changed.parts.tolist() == [[1, 4, 0, 0, 0, 30, 0, 48, 0, 48, 48, 0, 0]]
    assert (
        added.parts[1:].tolist() == together.parts.tolist() == [[5, 4, 0, 0, 30, 48, 0, 48, 0, 48, 0, 0, 48]]
    )
    assert candidates_in("part 0: box x 0..48 y 0..48 z 0..48 #808080. I cannot.", BOX) == []
    model, target = messages_for(BOX, mesh_of(added._replace(parts=together.parts)))[1]["content"].split(
        "target"
    )
    assert "x 0..48 y 42..48 z 0..48 #808080" in model and "x 21..27 y 42..48 z 21..27 #0000ff" in target


def test_on_a_plateau_a_better_proposal_is_kept(models, client, store, tmp_path, monkeypatch):
    monkeypatch.setattr(shape_fitting, "fitted", lambda start, *_: start)
    (models / "fountain.GLB").unlink()
    answer = "part 0: sphere x 0..48 y 0..48 z 0..48 #ffffff\n" + "\n".join(
        f"remove {n}" for n in range(1, 16)
    )
    stuck = "training.rl.steps=60", "training.stuck.window=1", "training.stuck.least_gain=0.9"
    with endpoint(lambda _: answer) as url:
        changes = (
            f"trainer.targets={models}",
            "trainer.proposer.model=scripted",
            f"trainer.proposer.url={url}",
        )
        run = run_in(tmp_path / "run", *TINY, *stuck, *changes)
        with steps_of(run, client, store) as steps:
            assert any(run.progress.events.get("proposals_accepted") for _ in steps)
