"""`towerforge dataset`, its prompts and its tables."""

import json

import numpy as np
import pytest

from tests.support.cli import run_cli
from tests.support.freeform import BLUE_BALL, BOX, BROKEN, folder_of, solid
from towerforge.freeform import load_tasks
from towerforge.integrations import verl
from towerforge.integrations.dataset.prompts import INSTRUCTIONS, describe
from towerforge.levels import apply_edits, edits_between, generate_level, parse_program
from towerforge.media.pictures import decode


@pytest.fixture
def address(stack):
    return stack.address_of("reward")


@pytest.mark.unit
def test_a_description_tells_apart_levels_that_differ_in_one_cell():
    level = generate_level(7)
    edits = edits_between(level.cleared(), level)
    variants = [apply_edits(level.cleared(), edits[:n] + edits[n + 1 :]) for n in range(len(edits) + 1)]
    assert len(set(map(describe, variants))) == len(variants)
    assert parse_program(INSTRUCTIONS.split("```")[1].removeprefix("js")).objects


def test_a_dataset_resumes_and_loads_in_the_datasets_library(address, client, tmp_path):
    import datasets

    def run(out, *options, status=0):
        small = "--grid=6x6", "--size=48"
        return run_cli(
            "dataset", *small, "--server", address, "--out", out, "--json", *options, status=status
        )

    run(out := tmp_path / "data", "--count=3")
    (out / "samples/000001/level.js").unlink()
    assert json.loads(run(out, "--count=5").stdout)["new"] == 3
    (out / "samples/000004/level.png").write_bytes(b"")
    assert json.loads(run(out, "--count=2").stdout).items() >= {"count": 5, "new": 1}.items()
    (out / "samples/000000/level.js").write_text("// mine")
    for options, cause in ((["--seed=1"], "was begun with"), (["--count=5"], "not what this command makes")):
        assert cause in run(out, *options, status=2).stderr

    lines, text, vision = (
        datasets.Dataset.from_json(str(out / "text.jsonl"), cache_dir=tmp_path),
        *(
            datasets.Dataset.from_parquet(str(out / f"{name}.parquet"), cache_dir=tmp_path)
            for name in ("text", "vision")
        ),
    )
    assert lines.to_list() == text.to_list() and len(set(text["target"])) == 5
    assert describe(parse_program(text[4]["target"])) in text[4]["prompt"][-1]["content"]
    row = vision[4]
    assert row["marked_prompt"][-1]["content"] == "<image>" + row["prompt"][-1]["content"]
    assert client.score([row["completion"][0]["content"]], row["images"][0])[0].reward == 1
    assert (
        verl.compute_score(
            row["data_source"], row["target"], row["reward_model"]["ground_truth"], row["extra_info"], address
        )["score"]
        == 1
    )


def test_a_dataset_s_views_come_with_depth_ids_and_cameras(address, tmp_path):
    run_cli("dataset", "--count=1", "--views=2", "--size=48x32", "--server", address, "--out", tmp_path)
    sample = tmp_path / "samples/000000"
    scene, ids = (
        json.loads((sample / "level.scene.json").read_text()),
        np.load(sample / "level.view2.ids.npy"),
    )
    assert (len(scene["cameras"]), ids.shape, decode((sample / "level.view2.png").read_bytes()).shape) == (
        3,
        (32, 48),
        (32, 48, 3),
    )
    assert np.array_equal(np.load(sample / "level.view2.depth.npy") > 0, ids > 0)
    assert {str(number) for number in np.unique(ids)[1:]} <= scene["objects"].keys()


def test_free_form_tasks_load_as_tables_and_as_folders_and_resume(address, client, tmp_path):
    import datasets

    def run(*options, status=0):
        small = "--kind=mixed", "--grades=2..3", "--count=8", "--size=48", "--test-share=0.25"
        return run_cli("dataset", *small, "--server", address, "--out", tmp_path, *options, status=status)

    run()
    train, test = load_tasks(tmp_path / "train"), load_tasks(tmp_path / "test")
    assert (len(train), len(test)) == (6, 2) and not train.keys() & test.keys()
    text, vision = (
        datasets.Dataset.from_parquet(str(tmp_path / f"test-{name}.parquet"), cache_dir=tmp_path / "cache")[0]
        for name in ("text", "vision")
    )
    task = test[text["name"]]
    assert task.description in text["prompt"][-1]["content"] and task.target == text["target"]
    assert client.score([vision["completion"][0]["content"]], vision["images"][0])[0].reward == 1

    before = (tmp_path / "test-vision.parquet").read_bytes()
    (tmp_path / f"pictures/{task.name}.png").write_bytes(b"")
    run()
    assert (tmp_path / "test-vision.parquet").read_bytes() == before
    record = (path := tmp_path / "dataset.json").read_text()
    path.write_text(record.replace('"count": 8', '"count": 7'))
    assert "would change its split" in run(status=2).stderr
    path.write_text(record)
    (tmp_path / f"test/{task.name}.js").write_text("// mine")
    for options, cause in ((["--count=9"], "was begun with"), ([], "not what this command makes")):
        assert cause in run(*options, status=2).stderr
    assert "was begun with" in run_cli("dataset", "--size=48", "--out", tmp_path, status=2).stderr


def test_a_users_folder_keeps_copies_on_one_side_and_reports_bad_files(address, client, tmp_path):
    import pyarrow.parquet

    box, ball = client.render([BOX, BLUE_BALL], outputs=["glb"])
    files = {"a/box.js": BOX, "b/box.js": solid(color="green"), "box.png": box.png(), "ball.glb": ball.glb}
    folder_of(tmp_path, files | {"bad.js": BROKEN})
    options = "--from=.", "--out=data", "--test-share=0.5", "--json", "--server", address
    for _ in range(2):
        summary = json.loads(run_cli("dataset", *options, cwd=tmp_path, status=2).stdout)
        assert (summary["near_duplicates"], list(summary["failures"])) == (
            [["box", "a-box", "b-box"]],
            ["bad"],
        )
    assert list(load_tasks(tmp_path / "data/test")) == ["ball"] and not list(tmp_path.glob("data/*text*"))
    (row,) = pyarrow.parquet.read_table(tmp_path / "data/test-vision.parquet").to_pylist()
    assert (
        row["completion"] is None and client.score([BLUE_BALL], row["target"], preset="model")[0].reward == 1
    )


@pytest.mark.unit
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--grades=2", "--grades has no effect with --kind levels"),
        ("--kind=objects --grid=8", "--grid has no effect"),
        ("--from=. --count=3", "--count has no effect with --from"),
        ("--kind=scenes --from=.", "--from has no effect"),
        ("--kind=scenes --grades=3..1", "a grade from 1 to 5"),
        ("--kind=scenes --test-share=nan", "from 0 to 1"),
        ("--kind=scenes --count=100001", "at most 100,000"),
    ],
)
def test_options_of_another_kind_are_refused(tmp_path, options, cause):
    assert cause in run_cli("dataset", "--out=data", *options.split(), cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())
