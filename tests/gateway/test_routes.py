"""The routes under `/v1`, as other tools call them."""

import base64
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from tests.support.gateway import BRIEF_RUN, PROGRAM, TOKEN, in_base64
from tests.support.services import ROOT, eventually
from towerforge.levels import level_to_json, parse_program
from towerforge.media.pictures import decode, encode_png


def post(http, route, **body):
    return http.post(f"/v1/{route}", json=body).raise_for_status().json()


def test_render_gives_what_the_client_gets(services, http):
    options = {
        "size": [48, 32],
        "cameras": [{"azimuth": 90}, {"position": [0, 20, 9]}],
        "outputs": ["depth", "glb"],
    }
    good, bad = post(http, "render", programs=[PROGRAM, "\nnope();"], **options)["renders"]
    (expected,) = services.client.render([PROGRAM], size=(48, 32), outputs=["depth"])
    assert np.array_equal(decode(base64.b64decode(good["views"][0]["png"])), expected.pixels)
    assert base64.b64decode(good["views"][0]["depth"]) == expected.views[0].depth.tobytes()
    assert (len(good["views"]), good["views"][2]["camera_to_world"][1][3], good["glb"][:4]) == (3, 20, "Z2xU")
    assert good["level"] == json.loads(level_to_json(parse_program(PROGRAM)))
    assert (bad["error"]["kind"], bad["error"]["line"], bad["views"]) == ("runtime", 2, [])


def test_a_model_is_rendered_uploaded_and_scored(http):
    model = {"model": in_base64((ROOT / "tests/models/plain.glb").read_bytes())}
    (render,) = post(http, "render", programs=[model], size=16, outputs=["mesh"])["renders"]
    triangles, colors = (base64.b64decode(render["mesh"][name]) for name in ("triangles", "colors"))
    assert render["form"] == "model" and len(triangles) == 12 * len(colors) > 0
    target = post(http, "targets", target=model)["hash"]
    (score,) = post(http, "score", candidates=[model], target=target, terms=["ssim"], size=32)["scores"]
    assert score["reward"] == 1


def test_a_backdrop_is_an_asset_unless_it_is_skipped(http):
    level, picture = 'new Level().backdrop("map.png")', encode_png(np.full((8, 8, 3), (9, 99, 199), np.uint8))
    drawn, missing, skipped = (
        post(http, "render", programs=[level], size=32, **options)["renders"][0]
        for options in ({"assets": {"map.png": in_base64(picture)}}, {}, {"backdrop": False})
    )
    assert decode(base64.b64decode(drawn["views"][0]["png"]))[16, 16].tolist() == [9, 99, 199]
    assert "is missing" in missing["error"]["message"]
    assert (skipped["error"], skipped["level"]["backdrop"]) == (None, "map.png")


def test_score_takes_every_kind_of_source(services, http):
    (render,) = services.client.render([PROGRAM], size=48)
    name = post(http, "targets", target={"picture": base64.encodebytes(render.png()).decode()})["hash"]
    array = {
        "data": in_base64((render.pixels / 255).tobytes()),
        "type": "float64",
        "shape": [48, 48, 3],
        "range": [0, 1],
    }
    pictures = [
        {"picture": f"data:image/png;base64,{in_base64(render.png())}"},
        {"array": array},
        {"picture": "AAAA"},
    ]
    for target in (name, {"hash": name}, pictures[0]["picture"]):
        scores = post(http, "score", target=target, candidates=[PROGRAM, {"program": PROGRAM}, *pictures])[
            "scores"
        ]
        assert [score["reward"] for score in scores] == [1, 1, 1, 1, -1]
    assert (scores[0]["shares"], "not a picture" in scores[-1]["error"]["message"]) == (
        pytest.approx({"match": 17 / 19, "color": 1 / 19, "ssim": 1 / 19}),
        True,
    )
    offer = http.get("/v1/terms").json()
    assert (offer["weights"], "dino" in offer["terms"], offer["presets"]["code"]["quality"] > 0) == (
        {"match": 2.55, "color": 0.15, "ssim": 0.15},
        True,
        True,
    )


def test_playtest_takes_a_program_or_level_json(http):
    source = (ROOT / "examples/river-crossing.js").read_text()
    played = post(http, "playtest", level=source)
    assert played["playable"] and played == post(
        http, "playtest", level=json.loads(level_to_json(parse_program(source)))
    )
    assert "spawn" in post(http, "playtest", level="new Level()")["reason"]


@pytest.mark.slow
def test_a_run_is_started_watched_fetched_and_built_with(services, http):
    assert post(http, "runs", name="my rün", settings=BRIEF_RUN)["state"] == "running"
    eventually(lambda: http.get("/v1/runs/my rün").json()["state"] == "finished", 120)
    assert "my rün" in [run["name"] for run in http.get("/v1/runs").json()["runs"]]
    assert post(http, "runs/my rün/stop")["state"] == "finished"
    report = http.get("/v1/runs/my rün/files/report.html")
    assert (report.headers["content-type"][:9], report.headers["content-security-policy"][:8]) == (
        "text/html",
        "sandbox;",
    )
    outside = ("checkpoints", "nope", "..%2F..%2Fstacks", "%2Fetc%2Fhostname")
    assert {http.get(f"/v1/runs/my rün/files/{path}").status_code for path in outside} <= {400, 404}
    built = post(
        http, "build", run="my rün", picture=in_base64(services.client.render([PROGRAM], size=48)[0].png())
    )
    assert parse_program(built["program"]).size == tuple(built["level"]["size"]) == (6, 6)
    evaluation = post(http, "runs/my rün/evaluate", levels=3)
    assert evaluation["levels"] == 3
    assert all(each["low"] <= each["mean"] <= each["high"] for each in evaluation["measures"].values())
    changed = http.post("/v1/runs/my rün/change", json={"settings": ["training.rl.entropy_bonus=0"]})
    designed = http.post("/v1/runs/my rün/design", json={"grid": [8, 8]})
    assert (changed.status_code, designed.status_code) == (409, 400) and "task=design" in designed.text


def test_the_stack_s_replicas_queue_and_settings_can_be_read(http):
    replicas = {each["role"]: each for each in http.get("/v1/replicas").json()["replicas"]}
    assert (replicas["reward"]["state"], replicas["redis"]["address"]) == ("serving", "")
    assert http.get("/v1/queue").json().keys() == {"jobs", "wait_seconds"}
    for service in ("reward", "trainer"):
        reply = http.get("/v1/settings", params={"service": service})
        assert reply.json()["settings"]["renderer.cache_mb"] == "64" and TOKEN not in reply.text


def test_every_rpc_that_is_not_internal_has_a_route(http):
    paths = http.get("/openapi.json").json()["paths"].values()
    operations = {operation["operationId"] for path in paths for operation in path.values()}
    protos = "".join(file.read_text() for file in (ROOT / "protos").rglob("*.proto"))
    public = re.sub(r"(?s)Internal to a stack\.\nservice .*?\n}", "", protos)
    rpcs = {re.sub(r"\B([A-Z])", r"_\1", name).lower() for name in re.findall(r"rpc (\w+)\(", public)}
    renamed = {"get_terms": "list_terms", "watch_run": "get_run", "fetch_files": "get_run_file"}
    renamed["build_level"] = "build"
    assert len(rpcs) >= 17 and {renamed.get(name, name) for name in rpcs} <= operations


@pytest.mark.parametrize(
    ("route", "body", "status", "message"),
    [
        ("score", '{"candidates": ["x"], "taget": "x"}', 400, "taget: Extra inputs"),
        ("score", '{"candidates": [{"picture": "?!"}]}', 400, "picture: expected base64"),
        ("score", '{"candidates": [{}]}', 400, "exactly one of"),
        ("score", '{"candidates": ["x"], "difficulty": NaN}', 400, "difficulty"),
        ("score", '{"candidates": ["x"], "preset": "\\ud800"}', 400, "preset"),
        ("score", '{"candidates": ["x"], "target": "new Level("}', 400, "target: line 1"),
        ("score", '{"candidates": ["x"], "target": "x", "fingerprint": "0"}', 409, "not the pinned"),
        (
            "score",
            '{"candidates": ["x"], "target": {"hash": "sha256:%s"}}' % ("0" * 64),
            404,
            "has been uploaded",
        ),
        ("score", '{"candidates": ', 400, "not JSON"),
        ("score", "[" * 10_000, 400, "nested too deeply"),
        ("render", json.dumps({"programs": ["x"] * 5, "size": 4096}), 400, "one request gives at most"),
        ("render", json.dumps({"programs": ["x"] * 5, "outputs": ["glb"]}), 400, "4 GLB files"),
        ("render", '{"programs": [], "size": [8, 32]}', 400, "size.0: Input should be greater"),
        ("render", '{"programs": ["é"]}'.encode("cp1252"), 400, "in UTF-8"),
        ("openrlhf", json.dumps({"prompts": [0] * 500_000}), 413, "values"),
        ("openrlhf?presett=fast", '{"query": [], "prompts": [], "labels": []}', 400, "presett"),
        ("targets", '{"target": " "}', 400, "empty"),
        ("playtest", '{"level": {"format": 1}}', 400, "size must be"),
        ("playtest", '{"level": "scene.add(new THREE.AxesHelper())"}', 400, "snippet, not a level"),
        ("runs", '{"name": "x", "settings": ["reward.plugins=os:abort"]}', 400, "training."),
        ("build", '{"run": "none", "picture": ""}', 404, "none"),
        ("nothing", "{}", 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_named(http, route, body, status, message):
    reply = http.post(f"/v1/{route}", content=body, headers={"Content-Type": "application/json"})
    assert (reply.status_code, message in reply.json()["error"]) == (status, True), reply.text


@pytest.mark.parametrize("tool", ["curl", "node", "grpcurl"])
def test_the_manual_s_commands_score_a_program(services, tool):
    if tool == "grpcurl" and not shutil.which(tool):
        pytest.skip("grpcurl is not on PATH; `make test-stack` needs it and runs it too")
    (command,) = re.findall(
        rf"```sh\n({tool} .*?)```", (ROOT / "docs/integrations.md").read_text(), re.DOTALL
    )
    for usual, role in (("http://127.0.0.1:7714", "gateway"), ("127.0.0.1:7710", "reward")):
        command = command.replace(usual, services.address_of(role))
    environment = {**os.environ, "TOWERFORGE_SECURITY__TOKEN": TOKEN, "no_proxy": "127.0.0.1"}
    printed = subprocess.run(
        command, shell=True, cwd=ROOT, env=environment, capture_output=True, check=True
    ).stdout
    (expected,) = services.client.score(
        ["new Level().hill([1, 1])"], "new Level().hill([1, 1]).water([5, 5])"
    )
    reply = json.loads(printed)
    assert reply.get("scores", [reply])[0]["reward"] == pytest.approx(expected.reward, abs=1e-4)
