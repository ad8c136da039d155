"""`towerforge playtest` and `towerforge balance`."""

import json

import pytest
from PIL import Image

from tests.support.cli import run_cli
from tests.support.levels import CROSSING, RIVER
from tests.support.services import ROOT
from towerforge.game import playtest, replay


@pytest.mark.unit
@pytest.mark.parametrize("command", [["playtest"], ["balance", "--out=b.js"], ["export", "--out=b.json"]])
def test_commands_warn_of_road_that_is_never_walked(command, tmp_path):
    (tmp_path / "a.js").write_text(f"new Level().road({CROSSING}).spawn([0, 3]).base([4, 9]);")
    done = run_cli(*command, "a.js", "--json", cwd=tmp_path)
    assert json.loads(done.stdout) and done.stderr.count("never walked") == 1


EXAMPLE = ROOT / "examples/river-crossing.js"


@pytest.fixture
def run(stack, tmp_path):
    def command(*arguments, status=0):
        return run_cli(*arguments, "--server", stack.address_of("reward"), cwd=tmp_path, status=status)

    return command


def test_playtest_reports_and_writes_its_proof(run, tmp_path):
    report = json.loads(run("playtest", EXAMPLE, "--out", "out", "--json").stdout)
    assert (report["playable"], report["difficulty"]) == (True, playtest(RIVER).difficulty)
    assert replay(RIVER, json.loads((tmp_path / "out/replay.json").read_text())["actions"])["phase"] == "won"
    assert Image.open(tmp_path / "out/heat-map.png").width > 2 * 12 * 32


def test_a_level_with_a_loop_is_playtested_with_its_lines_and_repaired(run, tmp_path):
    source = EXAMPLE.read_text().replace(
        "export", "for (const z of [1, 3])\n  level.tower('mage', [7, z]);\nexport"
    )
    (tmp_path / "wet.js").write_text(source)
    line = source.split("\n").index("  level.tower('mage', [7, z]);") + 1
    assert (
        f"not playable: line {line}: the mage at [7, 1] stands in the water"
        in run("playtest", "wet.js").stdout
    )
    assert (
        "`towerforge balance` repairs that" in run("export", "wet.js", "--out", "wet.html", status=2).stderr
    )
    assert "would replace" in run("balance", "wet.js", "--out", "wet.js", status=2).stderr
    assert "moved the mage from [7, 1] to [8, 1]" in run("balance", "wet.js", "--out", "dry.json").stdout
    assert run("playtest", "dry.json").stdout.startswith("playable")


@pytest.mark.unit
@pytest.mark.parametrize("command", ["export", "balance"])
def test_another_level_s_program_is_never_replaced(command, tmp_path):
    source = ROOT / "examples/river-crossing.js"
    (other := tmp_path / "level.js").write_text(mine := f"// My own\n{source.read_text()}")
    assert "would replace the level program" in run_cli(command, source, "--out", other, status=2).stderr
    assert other.read_text() == mine
