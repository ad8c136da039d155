"""`towerforge bench` on folders of answers."""

import csv
import re
import unicodedata
from unittest.mock import patch

import pytest
import scipy.stats

from tests.support.cli import run_cli
from tests.support.freeform import BLUE_BALL, BOX, BROKEN, WIDER_BOX, fenced, folder_of, solid
from towerforge import Client
from towerforge.bench.answers import AnswerFolder
from towerforge.freeform import frozen

CONE = solid("ConeGeometry(1, 2)", "green")


def table(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_folders_come_in_their_known_order_with_the_rewards_of_score(bench, client, tmp_path):
    cone = client.render([CONE], size=64, outputs=["glb"])[0]
    targets = {"box.js": BOX, "cone.glb": cone.glb, "café.png": cone.png()}
    folder_of(tmp_path / "targets", targets)
    spelled = unicodedata.normalize("NFD", "CAFÉ.txt")
    folder_of(
        tmp_path / "exact",
        {"box.md": fenced(BOX), "box.png": cone.png(), "cone/model.js": CONE, spelled: CONE},
    )
    close = [WIDER_BOX, *[solid("ConeGeometry(1, 2.4)", "green")] * 2]
    folder_of(tmp_path / "close", dict(zip(("box.js", "cone.js", "café.js"), close, strict=True)))
    folder_of(tmp_path / "poor", {"box.js": BLUE_BALL, "cone.js": BROKEN, "extra.js": BOX})
    folder_of(tmp_path / "none", {"box.js": b"\xff", "cone.js": CONE, "cone.html": CONE})

    result = bench("targets", "poor/", "exact", "./none", "close")
    rows = result.rows
    assert [(name, row["rank"], row["runs"]) for name, row in rows.items()] == [
        ("poor", 3, 1 / 3),
        ("exact", 1, 1),
        ("none", 4, 0),
        ("close", 2, 1),
    ]
    assert rows["exact"]["reward"] > 0.99 and rows["none"]["reward"] == -1 and "extra.js" in result.stderr
    assert [rows[name]["failures"] for name in ("poor", "none")] == [
        {"runtime": 1, "missing": 1},
        {"unreadable": 2, "missing": 1},
    ]
    scores = [client.score([a], t)[0] for a, t in zip(close, targets.values(), strict=True)]
    assert rows["close"]["reward"] == pytest.approx(sum(s.reward for s in scores) / 3, abs=1e-3)
    assert rows["close"]["terms"]["ssim"]["mean"] == pytest.approx(sum(s.terms["ssim"] for s in scores) / 3)

    lines = table(tmp_path / "out/results.csv")
    rewards = [
        [float(line["reward"]) for line in lines if line["name"] == name] for name in ("close", "poor")
    ]
    paired = scipy.stats.ttest_rel(*rewards).confidence_interval()
    assert rows["close"]["differences"]["poor"]["interval"] == pytest.approx(list(paired))
    assert [line["rank"] for line in table(tmp_path / "out/summary.csv")] == ["3", "1", "4", "2"]
    page = (tmp_path / "out/report.html").read_text()
    links = re.findall(r'(?:src|href)="([^#"][^"]*)"', page)
    assert page.count("<img") == 3 + 7 and all((tmp_path / "out" / link).is_file() for link in links)


@pytest.mark.unit
def test_a_prompt_left_beside_the_answers_is_not_taken_for_one(tmp_path):
    folder_of(tmp_path, {"a.png": "", "b.png": ""})
    assert AnswerFolder(tmp_path).file_for("b") and not AnswerFolder(tmp_path, False).file_for("b")
    assert AnswerFolder(folder_of(tmp_path, {"a.json": "{}"})).file_for("a").name == "a.png"
    nested = AnswerFolder(folder_of(tmp_path, {"a/model.js": BOX}))
    assert (nested.file_for("a").name, nested.file_for("b")) == ("model.js", None)


def test_only_new_answers_and_another_reward_are_scored_again(bench, tmp_path):
    folder_of(tmp_path / "targets", {"a.js": BOX, "b.js": BOX})
    answers = folder_of(tmp_path / "answers", {"a.js": WIDER_BOX, "b.js": BLUE_BALL})

    def scored(*options):
        with patch.object(Client, "score", autospec=True, side_effect=Client.score) as score:
            reward = bench("targets", "answers", *options).rows["answers"]["reward"]
        return reward, sum(call.args[2] == BOX for call in score.call_args_list)

    first, count = scored()
    assert (count, scored()) == (2, (first, 0))
    (answers / "b.js").write_text(BOX)
    assert (second := scored())[0] > first and second[1] == 1
    for file in (tmp_path / "out/scores").glob("*.json"):
        file.write_text("{")
    assert scored() == (pytest.approx(second[0], abs=1e-3), 2) and scored("--preset=model")[1] == 2


def test_names_and_errors_stay_text_and_a_bad_target_is_left_out(bench, tmp_path):
    name = "=1+1<img src=x>"
    folder_of(tmp_path / "targets", {f"{name}.js": BOX, "bad.js": BROKEN})
    for parent in "ab":
        folder_of(tmp_path / parent / "@<b>", {f"{name}.js": 'throw new Error("<script>")'})
    result = bench("targets", "a/@<b>", "b/@<b>", status=2)
    assert "the target bad is left out: line 2" in result.stderr
    assert [(row["name"], row["targets"], row["reward_interval"]) for row in result.rows.values()] == [
        ("@<b>", 1, None)
    ] * 2
    assert not re.search("<script|<img src=x|@<b>", (tmp_path / "out/report.html").read_text())
    assert table(tmp_path / "out/results.csv")[0]["target"] == f"'{name}"


def test_the_frozen_set_has_its_own_reward_by_name_and_as_a_folder(bench, tmp_path):
    tasks = frozen.tasks().values()
    files = {f"{t.name}.js": t.target for t in tasks} | {f"{t.name}.txt": t.description for t in tasks}
    folder_of(tmp_path / "copy", files)
    for targets in ("bench-v1", "copy"):
        row = bench(targets, "copy", "--limit=2").rows["copy"]
        assert (row["task_set"], row["reward"], list(row["terms"])) == (
            "bench-v1, first 2",
            1,
            ["color", "match", "ssim"],
        )
        assert row["fingerprint"].startswith(frozen.REWARD["fingerprint"])
    changed = bench("bench-v1", "copy", "--limit=1", "--terms=ssim")
    assert "cannot be compared" in changed.stderr and "bench" not in changed.rows["copy"]["task_set"]


def test_the_agent_is_a_row_and_a_picture_that_it_refuses_is_a_result(bench, client, stack, tmp_path):
    blank = client.render(
        ["scene.add(new THREE.Mesh(new THREE.PlaneGeometry(99, 99))); camera.position.z = 1;"]
    )[0]
    folder_of(tmp_path / "targets", {"box.js": BOX, "blank.png": blank.png()})
    options = "targets", "--agent=shipped", "--set", f"trainer.address={stack.address_of('trainer')}"
    row = bench(*options).rows["agent-shipped"]
    assert row["failures"] == {"refused": 1} and row["terms"]["match"]["mean"] > 0.6


@pytest.mark.unit
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("targets --out out", "give a folder of answers"),
        ("targets absent --out out", "cannot read the folder absent"),
        ("answers targets --out out", "holds no programs"),
        ("targets answers --out answers", "holds targets or answers"),
        ("targets answers --out run", "report.html is not from `towerforge bench`"),
        ("targets answers --out out --turns 2", "no effect without --model"),
        ("targets --out out --model m", "needs --url"),
        ("targets --out out --model m --url u --param stream=true", "--param takes"),
        ("targets --out out --model m --url u --key-from sk-secret", "that one is not set"),
        ("targets --out out --model a/b --model a:b --url u", "in one folder"),
        ("targets --out out --agent run", "not a trained run"),
    ],
)
def test_bad_arguments_are_refused_before_any_service_starts(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    folder_of(tmp_path, {"targets/a.js": BOX, "answers/a.md": BOX, "run/report.html": "mine"})
    stderr = run_cli("bench", *arguments.split(), cwd=tmp_path, status=2).stderr
    assert cause in stderr and "sk-secret" not in stderr and not (tmp_path / "out").exists()
