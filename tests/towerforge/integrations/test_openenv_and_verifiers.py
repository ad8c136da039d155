"""The multi-turn environment under OpenEnv and verifiers, each installed anew from its extra."""

import json
import os
import subprocess
import sys

import httpx
import pytest

from tests.support.freeform import BLUE_BALL, BOX, BROKEN, WIDER_BOX, fenced, folder_of
from tests.support.language_model import endpoint
from tests.support.services import ROOT, eventually
from towerforge.processes.child import free_port

pytestmark = [pytest.mark.frameworks, pytest.mark.timeout(1200)]

ANSWERS = [fenced(BROKEN), fenced(WIDER_BOX), fenced(BLUE_BALL)]
OPENENV_CLIENT = """
import json, sys
from openenv import GenericEnvClient

first, second = (GenericEnvClient(base_url=sys.argv[1]).sync() for _ in range(2))
with first, second:
    results = [first.reset(task="box")]
    assert second.reset(seed=0).observation["task"] == "ball"
    results += [first.step({"text": answer}) for answer in sys.argv[2:]]
    assert (first.state()["step_count"], second.state()["step_count"]) == (3, 0)
    assert second.step({"text": sys.argv[-1]}).done
print(json.dumps([[result.reward, result.done, result.observation] for result in results]))
"""


@pytest.fixture
def tasks(tmp_path):
    return folder_of(tmp_path / "tasks", {"ball.js": BLUE_BALL, "box.js": BOX})


@pytest.fixture
def best(client):
    return pytest.approx(client.score([ANSWERS[1]], BOX, preset="code")[0].reward, abs=1e-3)


def installed(extra, folder):
    """The folder of commands in a new environment."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", f"{ROOT}[{extra}]"], check=True)
    return folder / "bin"


def test_openenv_s_client_plays_episodes_side_by_side(stack, tasks, best, tmp_path):
    python, port = installed("openenv", tmp_path / "venv") / "python", free_port()
    url, options = f"http://127.0.0.1:{port}", ["--server", stack.address_of("reward"), f"--port={port}"]
    with subprocess.Popen([python, ROOT / "examples/openenv_server.py", tasks, *options]) as server:
        try:
            eventually(
                lambda: not subprocess.run(["curl", "-sf", "--noproxy", "*", f"{url}/health"]).returncode, 120
            )
            printed = subprocess.check_output([python, "-c", OPENENV_CLIENT, url, *ANSWERS])
            assert httpx.get(f"{url}/health", headers={"Origin": url}, trust_env=False).status_code == 403
        finally:
            server.terminate()
    rewards, done, (request, failed, close, _) = zip(*json.loads(printed), strict=True)
    assert done == (False, False, False, True) and sum(rewards[1:]) == best and rewards[-1] == 0
    assert (failed["line"], "starting" in failed["console"][0], close["score"]) == (4, True, best)
    for observation in (request, close):
        assert observation["messages"][-1]["content"][0]["image_url"]["url"].startswith("data:image/png")


def test_verifiers_evaluates_a_model_over_whole_episodes(stack, tasks, best, tmp_path):
    commands, requests = installed("verifiers", tmp_path / "venv"), []

    def answer(request):
        requests.append(request["messages"])
        return ANSWERS[sum(message["role"] == "assistant" for message in request["messages"])]

    with endpoint(answer) as url:
        command = [commands / "vf-eval", "towerforge-verifiers", "--model=scripted", "--no-push", "--no-rich"]
        command += ["--env.taskset.tasks", tasks, "--env.address", stack.address_of("reward")]
        command += ["--client.base-url", url, "--client.api-key-var", "UNSET_KEY"]
        subprocess.run(
            command, check=True, cwd=tmp_path, env={**os.environ, "PATH": f"{commands}:{os.environ['PATH']}"}
        )
    (file,) = tmp_path.glob("outputs/*/traces.jsonl")
    traces = {
        each["task"]["data"]["name"]: each
        for line in file.read_text().splitlines()
        for each in json.loads(line)["traces"]
    }
    assert {name: trace["rewards"]["towerforge"]["score"] for name, trace in traces.items()} == {
        "ball": 1,
        "box": best,
    }
    system, request, _, error, _, picture = max(requests, key=len)
    assert len(requests) == 6 and "Three.js" in system["content"] and "line 4" in error["content"]
    assert request["content"][0]["type"] == picture["content"][0]["type"] == "image_url"
