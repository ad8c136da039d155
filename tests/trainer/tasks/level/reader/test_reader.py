"""The reader's geometry, its search, and its training."""

import copy
import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from tests.support import strategies
from tests.support.training import CPU, run_in, summary_of, train
from towerforge import InputError
from towerforge.levels import Camera, Level, generate_level
from towerforge.settings import load_settings
from towerforge.v1.trainer_pb2 import EvaluateRunRequest
from towerforge_trainer.geometry import cameras
from towerforge_trainer.geometry.corners import corners_in
from towerforge_trainer.geometry.pose import UNIT_SQUARE, Pose
from towerforge_trainer.inference import Inference
from towerforge_trainer.tasks.level.actions import space_of
from towerforge_trainer.tasks.level.evaluation import faults_of
from towerforge_trainer.tasks.level.reader.example import Example
from towerforge_trainer.tasks.level.reader.localization import grid_lines, silhouette
from towerforge_trainer.tasks.level.reader.pipeline import read_view
from towerforge_trainer.tasks.level.reader.prediction import predict_view
from towerforge_trainer.tasks.level.reader.refinement.search import search
from towerforge_trainer.tasks.level.reader.rotation import rotated
from towerforge_trainer.tasks.level.reader.supervised import SupervisedData
from towerforge_trainer.tasks.level.reader.synthetic.views import render_restyled
from towerforge_trainer.tasks.level.reader.targets import Targets
from towerforge_trainer.tasks.level.reader.weights import SHIPPED, load_reader
from towerforge_trainer.training import checkpoints

SHAPE = (320, 240)
PALETTE = {"ground": "#b05c9a", "road": "#e8e060", "water": "#20403a", "hill": "#6ab0e8", "sky": "#d8d8d0"}
VIEW = replace(
    generate_level("reading", (11, 9)), camera=Camera(152, 41, 24, 42, 0.1, -0.05), palette=PALETTE
)


@pytest.fixture(scope="module")
def reader():
    return load_reader()


def picture_of(client, level, shape=SHAPE):
    return Image.fromarray(client.render([level], size=shape, quality="fine")[0].pixels)


def flat_map():
    """Of two colours and whole tiles, so that a render from above can match nearly all of it."""
    image = Image.new("RGB", (12, 10), "#2ecc71")
    ImageDraw.Draw(image).line([(0, 8), (3, 8), (3, 2), (8, 2), (8, 6), (11, 6)], "#bb8044")
    return image.resize((480, 400), Image.Resampling.NEAREST)


@pytest.mark.parametrize("shape", [(240, 160), (160, 240)])
@pytest.mark.parametrize("lens", [(30, 0, 0), (0, 0.2, -0.1), (55, -0.15, 0.2)])
def test_python_and_three_agree_on_where_a_cell_shows(client, shape, lens):
    terrain = ["......", "......", "....=.", *["......"] * 3]
    level = Level(terrain, camera=Camera(-25, 75, 16, *lens), palette={"road": "#ff0000"})
    pixels = np.asarray(picture_of(client, level, shape)).astype(int)
    y, x = np.nonzero((pixels[..., 0] > 200) & (pixels[..., 1] < 60))
    expected = Pose.seen_by(level.camera, level.size, shape).project(np.array([4.5, 2.5]), -0.03)
    assert (x.mean() + 0.5, y.mean() + 0.5) == pytest.approx(tuple(expected), abs=0.6)


@pytest.mark.unit
@settings(max_examples=20)
@given(strategies.levels((7, 9)), st.integers(0, 3))
def test_a_turned_level_shows_each_thing_in_the_same_place(level, quarters):
    level = replace(level, camera=Camera(170, 50, 30))

    def places(each):
        pose = Pose.seen_by(each.camera, each.size, SHAPE)
        things = [(o.kind, o.cell) for o in each.objects] + [("~", cell) for cell in each.cells_of("~")]
        return {(kind, *pose.project(np.add(cell, 0.5)).round(3)) for kind, cell in things}

    assert places(rotated(level, quarters)) == places(level)


@pytest.mark.unit
@pytest.mark.parametrize(
    "corners", [[(20.3, 30.6), (110, 12.2), (120.5, 100), (9.4, 115.8)], UNIT_SQUARE * 128]
)
def test_corners_are_found_within_a_pixel_of_the_mask(corners):
    mask = Image.new("L", (1024, 1024))
    ImageDraw.Draw(mask).polygon((np.multiply(corners, 8) - 0.5).ravel().tolist(), 255)
    found = corners_in(np.asarray(mask.reduce(8)) / 255, np.array([256, 128]))
    assert found / (2, 1) == pytest.approx(np.array(corners), abs=0.3)
    assert corners_in(np.zeros((128, 128)), np.array([256, 128])) is None


def test_restyled_views_show_their_level_in_each_style(client):
    plain = np.asarray(picture_of(client, VIEW), float)
    lit, game = render_restyled(client, [VIEW, VIEW], [{"sun": [-5, 6, -5]}, {"game": True}], SHAPE)
    assert not np.array_equal(lit, game)
    assert all(np.median(abs(picture - plain)) < 20 for picture in (lit, game))


def test_size_and_camera_follow_from_rough_corners(client):
    level = rotated(VIEW, 2)
    pose = Pose.seen_by(level.camera, level.size, SHAPE)
    rough = pose.project(UNIT_SQUARE * level.size + [(0.15, -0.1), (0.1, 0.2), (-0.2, 0.1), (0.1, 0.1)])
    grids = grid_lines.detect_grid(picture_of(client, VIEW), rough)
    best = [max(each.values(), key=lambda lines: lines.strength) for each in grids]
    assert (best[0].cells, best[1].cells) == level.size
    camera, error = cameras.fit_camera(grid_lines.snap_corners(rough, *best), level.size, SHAPE)
    assert error < 0.1
    assert (camera.azimuth, camera.elevation) == pytest.approx((-28, 41), abs=1.5)


@pytest.mark.parametrize(("first", "size"), [((0, 0), (11, 9)), ((0, 1), (11, 8)), ((0, 0), (12, 9))])
def test_the_silhouette_tells_a_row_too_few_or_too_many(client, first, size):
    level = rotated(VIEW, 2)
    right = Pose.seen_by(level.camera, level.size, SHAPE)
    wrong = Pose(size, right.plane @ [(1, 0, first[0]), (0, 1, first[1]), (0, 0, 1)], right.rise)
    corners, found = silhouette.correct_size(picture_of(client, VIEW), wrong) or (wrong.corners, size)
    assert (found, corners) == (level.size, pytest.approx(right.corners))


@pytest.mark.parametrize("camera", [VIEW.camera, Camera(-70, 55, 27, 0)], ids=["perspective", "orthographic"])
def test_a_view_gives_its_level_camera_and_palette(reader, client, camera):
    truth = replace(VIEW, camera=camera)
    result = search(reader, client, predict_view(reader, picture_of(client, truth)), 32)
    assert faults_of(result.level, truth) == {}
    found = result.level.camera
    assert (found.azimuth, found.elevation, found.fov / 4) == pytest.approx(
        (camera.azimuth, camera.elevation, camera.fov / 4), abs=0.6
    )
    assert np.abs(np.asarray(picture_of(client, result.level), int) - picture_of(client, truth)).mean() < 2
    assert result.confidence > 0.95


@pytest.mark.parametrize("budget", [0, 32])
def test_a_view_from_above_is_told_from_a_flat_map(reader, client, budget):
    view = picture_of(client, replace(VIEW, camera=Camera(0, 90, 17, 0), palette=()))
    assert read_view(reader, client, view, None, budget).level.size == VIEW.size
    assert read_view(reader, client, flat_map(), None, budget) is None


def test_from_above_the_top_is_row_0(reader, client):
    truth = replace(VIEW, camera=Camera(90, 90, 24, 0), palette=())
    result = search(reader, client, predict_view(reader, picture_of(client, truth)), 32)
    assert result.level.terrain == rotated(truth, 3).terrain


@pytest.mark.parametrize("budget", [0, 5, 32])
def test_search_repairs_a_misreading_if_its_budget_allows(reader, client, budget):
    class Misled:
        def __call__(self, *seen):
            output = reader(*seen)
            towers = (
                output.likeliest()[0, 0, :, 1].eq(torch.tensor([[1], [2], [3]])).any(dim=0).nonzero()[:2, 0]
            )
            output.log_probs[0, towers, 2, :4] = output.log_probs[0, towers, 2, :4].roll(1, -1).clamp(min=-3)
            return output

    prediction = predict_view(reader, picture_of(client, VIEW))
    result = search(
        Misled(), client, prediction.with_pose(Misled(), prediction.pose, prediction.camera), budget
    )
    assert result.renders <= budget
    assert any(not faults_of(rotated(result.level, n), VIEW) for n in range(4)) == (budget == 32)


def test_the_shipped_reader_fits_its_supervised_data(reader, client):
    """This fails if the pictures and their labels drift apart."""
    untrained = type(reader)(load_settings("reader").training.model, VIEW.kit)
    data = SupervisedData(client, 12)
    with torch.no_grad():
        trained_loss, untrained_loss = (data.loss(each, random.Random(1)) for each in (reader, untrained))
    data.close()
    assert trained_loss < 0.15 * untrained_loss


def adapted(folder, client, store, steps, *changes):
    own = (f"trainer.targets={folder}", f"training.rl.steps={steps}", *changes)
    few = ("training.evaluation.levels=1", "training.evaluation.validation_levels=0")
    run = run_in(folder.with_name("run"), *own, *few, base=load_settings("adapt"))
    return train(run, client, store).policy.eval(), summary_of(folder.with_name("run"))["rl"]


def colour_blind(run):
    """Saves the shipped reader there, without what it knows of towers' colours."""
    shipped, space = checkpoints.load_latest(SHIPPED / "checkpoints"), space_of(VIEW.kit)
    for name in ("policy.write.weight", "policy.write.bias"):
        shipped.tensors[name].unflatten(0, space.offered.shape)[list(space.heads).index("color")] = 0
    checkpoints.save(run / "checkpoints", shipped)
    return load_reader(run)


def same_weights(one, other):
    return all(
        torch.equal(a, b) for a, b in zip(one.state_dict().values(), other.state_dict().values(), strict=True)
    )


@pytest.mark.slow
def test_adapting_to_unlabelled_views_improves_the_reading_of_others(client, store, tmp_path):
    views = [
        replace(generate_level(f"adapt/{n}", (8, 8), (14, 16)), camera=Camera(20, 45, 19)) for n in range(9)
    ]
    (folder := tmp_path / "my pictures" / "more").mkdir(parents=True)
    for number, view in enumerate(views[:3]):
        picture_of(client, view).save(folder / f"{number}.jpg", quality=92)
    (folder / "notes.txt").write_text("no picture")
    (folder / ".DS_Store").write_text("hidden")
    unseen = [(picture_of(client, view), view) for view in views[3:]]

    def wrong_cells(reader):
        return sum(len(faults_of(predict_view(reader, picture).level(), truth)) for picture, truth in unseen)

    base = colour_blind(tmp_path / "base")
    changes = (
        f"trainer.base_model={tmp_path / 'base'}",
        "training.rl.epochs=10",
        "training.memory.batch_size=3",
        "training.rl.learning_rate=0.001",
    )
    policy, rl = adapted(folder.parent, client, store, 2, *changes)
    assert wrong_cells(policy) < 0.75 * wrong_cells(base)
    assert (rl["events"]["unreadable_files"], rl["failures"]) == (1, {})
    assert same_weights(policy.finder, base.finder)
    assert same_weights(policy, load_reader(tmp_path / "run"))
    for measures in summary_of(tmp_path / "run")["held_out"].values():
        assert measures["training_pictures_matched"] == 1 and measures["training_pictures_reward"] > 0.5
    assert "Of your own pictures" in (tmp_path / "run/report.html").read_text()
    inference = Inference(load_settings(assignments=[f"trainer.runs_dir={tmp_path}"]), client, CPU)
    measured = {each.name: each.mean for each in inference.evaluate(EvaluateRunRequest(run="run")).estimates}
    assert measured["training_pictures_matched"] == 1

    # With the views gone, only replay can still teach.
    before = copy.deepcopy(policy)
    for view in folder.glob("*.jpg"):
        flat_map().save(view)
    policy, rl = adapted(folder.parent, client, store, 3, *changes)
    assert rl["steps"] == 3 and not same_weights(policy, before)


@pytest.mark.unit
def test_an_example_survives_replay():
    pose = Pose.seen_by(VIEW.camera, VIEW.size, SHAPE)
    example = Example.of(Example(flat_map(), VIEW, pose).to_episode(0, 0, corrected=False))
    assert (example.level, example.picture.tobytes()) == (VIEW, flat_map().tobytes())
    assert np.array_equal(example.pose.plane, pose.plane) and np.array_equal(example.pose.rise, pose.rise)


@pytest.mark.unit
def test_measured_pictures_are_kept_out_of_training(tmp_path):
    for side in range(1, 11):
        Image.new("RGB", (side, side)).save(tmp_path / f"{side}.png")
    targets = Targets(tmp_path, 0)
    measured = {picture.width for picture in targets.measured()}
    assert len(measured) == 2
    assert {targets.picture(number)[1].width for number in range(30)} == set(range(1, 11)) - measured


def test_maps_leave_a_reader_as_it_is(reader, client, store, tmp_path):
    (folder := tmp_path / "maps").mkdir()
    flat_map().save(folder / "map.png")
    policy, rl = adapted(folder, client, store, 1000)
    assert rl["failures"] == {"not a view": 2}
    assert summary_of(tmp_path / "run")["held_out"]["rl"]["training_pictures_matched"] == 0
    assert same_weights(policy, reader)
    with pytest.raises(InputError, match=r"was started with --targets .*maps;"):
        adapted(tmp_path / "others", client, store, 1000)


@pytest.mark.unit
def test_a_folder_with_no_picture_is_refused(tmp_path):
    (tmp_path / "a.png").write_text("no picture")
    with pytest.raises(InputError, match="holds no picture"):
        Targets(tmp_path, 0)
