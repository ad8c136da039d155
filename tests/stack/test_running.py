"""The stack as an operator first meets it."""

import base64
import json
import re
import subprocess
import time
from pathlib import Path

import httpx
import pytest
import yaml
from huggingface_hub.constants import HF_HUB_CACHE
from kubernetes_validate import validate
from playwright.sync_api import sync_playwright

from benchmarks.plain_browser import launch_options
from tests.support.containers import Load, is_healthy, metric_of, python_in, query, replicas
from tests.support.pages import page
from tests.support.services import ROOT, eventually, towerforge
from tests.support.studio import StudioUser
from towerforge import Client, InputError
from towerforge.levels import generate_level, parse_program, print_program

pytestmark = [pytest.mark.stack, pytest.mark.timeout(400)]

RECIPE = ["warm_start.steps=150", "rl.steps=300", "evaluation.levels=96"]


def runs(compose, *arguments):
    result = towerforge("runs", *arguments, "--trainer", compose.address("trainer"), "--json", timeout=300)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def gateway_of(compose, path=""):
    url, headers = (
        f"http://{compose.address('gateway')}{path}",
        {"Authorization": f"Bearer {compose.token()}"},
    )
    return httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)


def test_it_prints_its_addresses_and_a_command_that_works(compose):
    banner = compose.run("logs", "--no-log-prefix", "front")
    assert all(
        compose.address(name) in banner
        for name in ("reward", "gateway", "trainer", "orchestrator", "prometheus")
    )
    arguments = re.search(rf"docker compose -p {compose.project} (.* runs .*)", banner)[1].split()
    assert "after RL" in compose.run(*arguments)


def test_it_has_a_token_that_the_printed_command_shows_and_no_log_does(compose, monkeypatch):
    logs = compose.run("logs")
    token = compose.run(
        *re.search(rf"docker compose -p {compose.project} (.* token)\n", logs)[1].split()
    ).strip()
    assert token not in logs + compose.run("exec", "-T", "renderer", "sh", "-c", "cat /config/*; env")
    level = generate_level(0)
    with Client(compose.address("reward"), token=token) as client:
        assert client.score([level], level)[0].reward == 1
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(**launch_options("swiftshader"))
        you = StudioUser(browser, f"http://{compose.address('gateway')}", None, token)
        you.go("stack")
        you.expect_text(f"{compose.project}-renderer-1")
    monkeypatch.delenv("TOWERFORGE_SECURITY__TOKEN")
    with Client(compose.address("reward")) as client, pytest.raises(InputError, match="docker compose exec"):
        client.weights()


def test_a_run_improves_while_renderers_come_and_go(compose, tmp_path):
    runs(compose, "start", "outside", *(f"--set=training.{change}" for change in RECIPE))
    eventually(lambda: any(run["phase"] == "rl" for run in runs(compose, "list")), 120)

    (first,) = compose.containers("renderer")
    compose.scale("renderer", 3, wait=False)
    new, healthy_at, delays = [c for c in compose.containers("renderer") if c != first], {}, {}
    deadline = time.monotonic() + 90
    while len(delays) < 2 and time.monotonic() < deadline:
        for container in new:
            if container.name not in delays and is_healthy(container):
                healthy_at.setdefault(container.name, time.monotonic())
                if metric_of(container, "towerforge_jobs_total", outcome="delivered"):
                    delays[container.name] = time.monotonic() - healthy_at[container.name]
        time.sleep(0.1)
    print("seconds from healthy to a first job done:", delays)
    assert len(delays) == 2 and max(delays.values()) < 5

    eventually(lambda: len(query(compose, 'up{service="renderer"} == 1')) == 3)
    assert {row["metric"]["service"] for row in query(compose, "up == 1")} == {
        "renderer",
        "reward",
        "trainer",
        "gateway",
        "orchestrator",
    }
    assert not query(compose, "up == 0")
    compose.scale("renderer", 1)
    assert [run["state"] for run in runs(compose, "list") if run["name"] == "outside"] == ["running"]
    assert not metric_of(first, "towerforge_jobs_reclaimed_total"), "a leaving renderer finishes its own jobs"

    summary = runs(compose, "watch", "outside")
    print("held out:", {stage: measures["exact"] for stage, measures in summary["held_out"].items()})
    assert summary["held_out"]["rl"]["exact"] > summary["held_out"]["warm_start"]["exact"] + 0.15
    assert summary["rl"]["episodes"] == 8 * summary["rl"]["steps"]
    assert not any(replica.restarts for replica in replicas(compose).values())

    level = generate_level("unseen", (6, 6))
    with Client(compose.address("reward")) as client:
        (tmp_path / "a.png").write_bytes(client.render([level], size=48)[0].png())
    runs(compose, "build", "outside", tmp_path / "a.png", "--out", tmp_path)
    assert parse_program((tmp_path / "a/level.js").read_text()).terrain == level.terrain
    assert runs(compose, "fetch", "outside", "report.html", "--out", tmp_path) == [
        str(tmp_path / "report.html")
    ]


def test_every_query_of_the_dashboard_and_the_alerts_finds_data(compose):
    with Client(compose.address("reward")) as client, pytest.raises(InputError):
        client.score(["("], "(")
    runs(compose, "start", "for-the-dashboard")
    panels = json.loads((ROOT / "deploy/grafana/dashboards/towerforge.json").read_text())["panels"]
    missing = {target["expr"] for panel in panels for target in panel.get("targets", [])}
    missing |= set(re.findall(r"towerforge_\w+", (ROOT / "deploy/prometheus/alerts.yml").read_text()))
    assert len(missing) > 25
    with Load(compose.address("reward"), callers=1, programs=8):
        deadline = time.monotonic() + 60
        while missing and time.monotonic() < deadline:
            missing = {
                each for each in missing if not any(row["value"][1] != "NaN" for row in query(compose, each))
            }
            time.sleep(1)
    assert not missing
    runs(compose, "stop", "for-the-dashboard")


def test_the_alert_rules_pass_promtool(compose):
    command = [
        "--no-deps",
        "--rm",
        "--volume",
        "/tmp",
        "--user",
        "0",
        "--entrypoint",
        "promtool",
        "prometheus",
    ]
    assert "SUCCESS" in compose.run("run", *command, "test", "rules", "/etc/prometheus/alerts_test.yml")


def test_grpcurl_scores_a_pair_by_reflection_alone(compose):
    level = generate_level(0)
    with Client(compose.address("reward")) as client:
        picture = base64.b64encode(client.render([level], size=64)[0].png()).decode()
    request = {"target": {"picture": {"data": picture}}, "candidates": [{"program": print_program(level)}]}
    command = [
        "grpcurl",
        "-plaintext",
        "-H",
        f"authorization: Bearer {compose.token()}",
        "-d",
        "@",
        compose.address("reward"),
        "towerforge.v1.RewardService/Score",
    ]
    printed = subprocess.run(
        command, input=json.dumps(request), capture_output=True, text=True, check=True
    ).stdout
    assert json.loads(printed)["scores"][0]["reward"] == 1


def test_the_gateway_serves_and_an_upload_outlives_its_reward_container(compose):
    source = (ROOT / "examples/river-crossing.js").read_text()
    with gateway_of(compose, "/v1") as http:
        name = http.post("/targets", json={"target": source}).json()["hash"]
        compose.run("up", "--detach", "--no-deps", "--force-recreate", "--wait", "reward")
        assert (
            http.post("/score", json={"target": name, "candidates": [source]}).json()["scores"][0]["reward"]
            == 1
        )
        assert http.post("/playtest", json={"level": source}).json()["playable"]
        assert "runs" in http.get("/runs").json()


def test_the_studio_builds_and_its_ratings_are_the_commands_and_outlive_a_kill(compose):
    sketch = base64.b64encode((ROOT / "examples/sketch.jpg").read_bytes()).decode()
    # As the manual says for a machine that cannot download it.
    compose.run("exec", "-T", "trainer", "mkdir", "-p", "/weights/huggingface/hub")
    dino = Path(HF_HUB_CACHE, "models--facebook--dinov2-small")
    compose.run("cp", str(dino), "trainer:/weights/huggingface/hub")
    with gateway_of(compose) as http:
        imports = json.loads(re.search(r'importmap">(.*?)<', http.get("/").text)[1])["imports"]
        assert all(http.get(file).is_success for file in imports.values() if not file.endswith("/"))
        built = http.post("/v1/build", json={"picture": sketch, "files": True}).json()
        assert built["playable"] and "game.html" in built["files"]
        assert http.post(
            "/studio/api/export", json={"program": built["program"], "name": "a.html"}
        ).is_success
        stack = http.get("/studio/api/stack").json()
        assert stack["queue"] and {"redis", "gateway"} < {each["role"] for each in stack["replicas"]}
        rating = {"id": "r1", "rater": "one", "first": built["program"], "stars": 4}
        assert http.post("/studio/api/ratings", json=rating).json() == {"new": True}
    compose.containers("gateway")[0].kill()
    compose.up()
    for service in ("trainer", "gateway"):
        printed = compose.run("exec", "-T", service, "towerforge", "rate", "--export", "/tmp/all.csv")
        assert "exported: 1," in printed


def test_containers_have_no_more_than_they_need(compose):
    for container in compose.containers():
        service, host = container.labels["com.docker.compose.service"], container.attrs["HostConfig"]
        processes = container.top(ps_args="-o uid,pid,comm")["Processes"]
        assert "0" not in {
            uid for uid, _, command in processes if command not in ("healthcheck", "runc:[2:INIT]", "cat")
        }, service
        assert host["Ulimits"] == [{"Name": "nofile", "Hard": 16384, "Soft": 16384}]
        assert host["Memory"] and host["LogConfig"]["Config"]["max-size"] and container.health == "healthy"
        assert {port["HostIp"] for ports in (host["PortBindings"] or {}).values() for port in ports} <= {
            "127.0.0.1"
        }
        assert any("docker.sock" in mount["Destination"] for mount in container.attrs["Mounts"]) == (
            service == "orchestrator"
        )

    find = (
        "import importlib.util as u; print(*filter(u.find_spec, ['docker', 'lpips', 'playwright', 'torch']))"
    )
    installed = {
        s: python_in(compose.containers(s)[0], find).split()
        for s in ("renderer", "reward", "trainer", "gateway", "orchestrator")
    }
    assert installed == {
        "renderer": ["playwright"],
        "reward": ["lpips", "torch"],
        "trainer": ["torch"],
        "gateway": [],
        "orchestrator": ["docker"],
    }


def test_a_renderer_reaches_only_redis_and_the_reward_service(compose):
    (renderer,) = compose.containers("renderer")
    assert [
        compose.docker.networks.get(name).attrs["Internal"]
        for name in renderer.attrs["NetworkSettings"]["Networks"]
    ] == [True]
    connect = """
import socket, sys
with socket.socket() as probe:
    probe.settimeout(1)
    print(probe.connect_ex((sys.argv[1], int(sys.argv[2]))))
"""
    ports = {
        "redis": 6379,
        "reward": 7710,
        "trainer": 7711,
        "gateway": 7714,
        "orchestrator": 7712,
        "prometheus": 9090,
        "front": 7710,
    }
    reached = {
        service
        for service, port in ports.items()
        for place in compose.containers(service)[0].attrs["NetworkSettings"]["Networks"].values()
        if python_in(renderer, connect, place["IPAddress"], port) == "0\n"
    }
    assert reached == {"redis", "reward"}
    held = renderer.exec_run(["sh", "-c", "cat /config/*; env"]).output.decode()
    assert "renderer_token" in held and compose.variables["TOWERFORGE_REDIS__PASSWORD"] not in held


def test_programs_run_inside_chromium_s_sandbox(compose):
    programs = [(ROOT / "examples" / name).read_text() for name in ("lighthouse.js", "solar-system.html")]
    with Client(compose.address("reward")) as client:
        assert all(render.pixels.std() > 10 for render in client.render(programs, outputs=["depth"]))
    logs = compose.run("logs", "renderer")
    assert '"confined": true' in logs and '"graphics_confined": true' in logs


def test_the_images_have_the_libraries_and_esbuild(compose):
    typed = "const shade: number = 1; scene.background = new THREE.Color().setScalar(shade);"
    with Client(compose.address("reward")) as client:
        old, white = client.render([page("", 128), typed], size=16)
        (score,) = client.score([generate_level(1)], None, terms=["playable"])
    assert (old.error, old.three_release, white.pixels.min()) == (None, "r128", 255)
    assert score.error is None and "playable" in score.terms


def test_the_overrides_and_the_kustomization_are_valid(compose):
    files = ["--file=docker-compose.yml", "--file=docker-compose.gpu.yml", "--profile=grafana"]
    services = yaml.safe_load(compose.run(*files, "config"))["services"]
    assert {name for name, service in services.items() if "nvidia" in str(service)} == {
        "renderer",
        "reward",
        "trainer",
    }
    assert "grafana" in services

    built = subprocess.run(
        ["kubectl", "kustomize", ROOT / "deploy/kubernetes"], capture_output=True, check=True
    ).stdout
    resources = list(yaml.safe_load_all(built))
    assert len(resources) == 12
    for resource in resources:
        validate(resource, "1.33", strict=True)
