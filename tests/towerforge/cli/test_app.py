"""Errors and completion of all commands, and `config`, `status` and `doctor`."""

import json
import os

import pytest
import yaml

from tests.support.cli import run_cli
from tests.support.services import ROOT, towerforge

EXAMPLE = ROOT / "examples/river-crossing.js"


@pytest.mark.unit
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["config", "--set", "reward.batch_size=0"], "reward.batch_size must be"),
        (
            ["config", "--profile", "prod"],
            "allowed: adapt, design, development, maps, model",
        ),
        (["render", EXAMPLE, "--out", "out", "--size", "9999"], "from 16 to 4096"),
        (["build", "a.png", "--out", "out", "--model", "runs/none"], "is not a trained run"),
        (["build", "a.png", "--out", "out", "--from", "none.js"], "none.js: cannot read"),
        (["train", "--targets", "none", "--out", "out"], "none is not a folder"),
        (["build", "a.png", "--out", "out", "--grid", "3x3"], "from 6 to 64"),
        (["render", EXAMPLE, "--out", "out", "--turntable-frames", "8"], "needs --outputs turntable"),
        (["export", EXAMPLE, "--out", "a.html", "--size", "64"], "--size is for a .png"),
        (["rate", "--export", "a.csv", "--rater", "sam"], "take all ratings"),
        (["dataset", "--out", "out", "--set", f"kit={ROOT / 'examples/city'}"], "kit has no effect here"),
        (["score", EXAMPLE, "--target", "none.png"], "none.png: cannot read"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(arguments, message, tmp_path):
    result = run_cli(*arguments, cwd=tmp_path, status=2)
    assert (result.stdout, len(result.stderr.splitlines())) == ("", 1)
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.unit
def test_config_prints_the_same_tree_as_yaml_and_json():
    as_yaml, as_json = (
        run_cli("config", "--set", "training.board=8x9", *extra).stdout for extra in ([], ["--json"])
    )
    assert yaml.safe_load(as_yaml) == json.loads(as_json)
    assert json.loads(as_json)["training"]["board"] == [8, 9]


def test_status_asks_an_orchestrator_or_one_service(stack):
    for address, count in ((stack.address, 4), (stack.address_of("reward"), 1)):
        assert run_cli("status", "--server", address).stdout.count("serving") == count


def test_doctor_says_how_to_fix_a_renderer_that_cannot_start(monkeypatch):
    monkeypatch.setattr("towerforge.cli.doctor._reward", lambda _: ())
    result = run_cli("doctor", "--json", "--set", "renderer.browser=/bin/false", status=1)
    findings = {finding["check"]: finding for finding in json.loads(result.stdout)}
    assert [findings[check]["status"] for check in ("redis", "renderer")] == ["ok", "missing"]
    assert "install" in findings["renderer"]["fix"]


@pytest.mark.slow
def test_doctor_finds_what_is_wrong_and_says_how_to_fix_it(trunk):
    result = towerforge(
        "doctor", "--json", "--set", "renderer.browser=/bin/false", "--set", f"reward.lpips_trunk={trunk}"
    )
    findings = {finding["check"]: finding for finding in json.loads(result.stdout)}
    assert result.returncode == 1
    assert [findings[check]["status"] for check in ("redis", "renderer", "reward")] == ["ok", "missing", "ok"]
    assert "install" in findings["renderer"]["fix"]
    assert "lpips" in findings["reward"]["detail"]


@pytest.mark.parametrize(
    ("typed", "offered"), [("cal", "calibrate"), ("runs fe", "fetch"), ("build --gr", "--grid")]
)
def test_a_shell_can_complete(typed, offered):
    words = {"COMP_WORDS": f"towerforge {typed}", "COMP_CWORD": str(len(typed.split()))}
    result = towerforge(env=os.environ | words | {"_TOWERFORGE_COMPLETE": "complete_bash"})
    assert result.stdout.split() == [offered]
