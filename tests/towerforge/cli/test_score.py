"""`towerforge score`."""

import json

import pytest

from tests.support.cli import run_cli
from tests.support.services import ROOT, towerforge
from towerforge.errors import UnavailableError

EXAMPLE = ROOT / "examples/river-crossing.js"


@pytest.mark.slow
def test_score_starts_its_own_services_without_any_weights_and_says_so_once(tmp_path, client, monkeypatch):
    for variable in ("TORCH_HOME", "HF_HOME", "HF_HUB_CACHE"):
        monkeypatch.setenv(variable, str(tmp_path))
    (picture := tmp_path / "target").write_bytes(client.render([EXAMPLE.read_text()])[0].png())
    result = towerforge("score", EXAMPLE, "--target", picture, "--json")
    score = json.loads(result.stdout)
    assert (score["reward"], set(score["terms"])) == (pytest.approx(1), {"match", "ssim", "color"})
    assert result.stderr.count("the term lpips is off") == len(result.stderr.splitlines()) == 1


@pytest.mark.unit
@pytest.mark.parametrize(
    ("options", "loads_lpips"),
    [
        (["--preset", "fast"], False),
        (["--terms", "ssim"], False),
        (["--preset", "picture"], True),
        (["--preset", "fast", "--set", "reward.weights.lpips=1"], True),
        ([], True),
    ],
)
def test_score_s_own_service_loads_lpips_only_if_it_is_used(options, loads_lpips, monkeypatch):
    started = []

    def start(settings, roles):
        started.append(settings)
        raise UnavailableError("not started")

    monkeypatch.setattr("towerforge.cli.setup.services.local_stack", start)
    run_cli("score", EXAMPLE, "--target", EXAMPLE, *options, status=1)
    assert ["lpips" in settings.reward.all_weights for settings in started] == [loads_lpips]


def test_score_reports_a_broken_candidate_as_minus_1(tmp_path, stack):
    (broken := tmp_path / "broken.js").write_text("\n\n)")
    server = stack.address_of("reward")
    result = run_cli("score", broken, "--target", EXAMPLE, "--server", server, "--json", status=2)
    assert json.loads(result.stdout)["reward"] == -1
    assert "broken.js: line 3: SyntaxError" in result.stderr


def test_score_takes_many_candidates_and_the_drawing_options(tmp_path, stack):
    shade = "scene.background = new THREE.Color().setScalar(%s);"
    says = "console.log(Math.random().toFixed(3));"
    programs = {
        "target": shade % "0.5",
        "later": f"{shade % 0} setTimeout(() => {{ {says} {shade % 0.5} }}, 900);",
        "loaded": shade % "await (await fetch('shade.json')).json()",
        "broken": "console.log('first');\nmissing();",
    }
    for name, text in programs.items():
        (tmp_path / f"{name}.js").write_text(text)
    (tmp_path / "shade.json").write_text("0.5")
    drawing = "--time", 1, "--seed", 1, "--quality", "fine", "--capture", "canvas", "--assets", "shade.json"
    asked = "--target", "target.js", "--terms", "ssim", "--server", stack.address_of("reward"), "--json"
    candidates = "later.js", "absent.js", "loaded.js", "broken.js"
    result = run_cli("score", *candidates, *drawing, *asked, cwd=tmp_path, status=2)

    later, absent, loaded, broken = json.loads(result.stdout)
    assert (later["input"], later["terms"], later["console"]) == ("later.js", {"ssim": 1}, ["0.627"])
    assert loaded["terms"] == {"ssim": 1}
    assert (broken["reward"], broken["line"], broken["console"]) == (-1, 2, ["first"])
    assert "cannot read" in absent["error"]
