"""The manual's `towerforge` commands are run, page by page, with training cut down to a few steps."""

import itertools
import json
import os
import re
import shlex
import shutil
import socket

import numpy as np
import pytest
import typer
from PIL import Image

from benchmarks import raters
from tests.support import manual
from tests.support.services import ROOT, settings_with, towerforge
from towerforge import Client, Orbit
from towerforge.cli.app import app
from towerforge.feedback.store import RatingStore
from towerforge.processes.stack import LocalStack
from towerforge.stores.run_status import EpisodeSamples

BRIEF = {
    "warm_start.steps": 2,
    "warm_start.levels": 2,
    "rl.steps": 2,
    "rl.batch_size": 2,
    "evaluation.levels": 2,
    "evaluation.points": 1,
    "evaluation.validation_levels": 0,
}
ENDLESS = "--set training.rl.steps=100000 --set training.rl.max_seconds="
SHORTER = {
    r"--count \d{3,}": "--count 2",
    r"skin fit .*": r"\g<0> --steps 10 --resolution 16 --size 32",
    "--watch": ENDLESS,
    "(?<=--model runs/city)|(?<=--model runs/first)|(?<=runs build big)": " --budget 2",
    "^calibrate": "calibrate --terms color,ssim",
}
# After two steps, an agent makes nothing of a picture, and says so.
MAY_SEE_NO_LEVEL = re.compile("--model runs/(city|first)|runs build")
SLOW_COMMAND = re.compile(r"towerforge (demo|train|skin fit|calibrate|runs)\b")
# `up` never ends, `maps` needs art that the repository lacks, test_registry.py trains `color`, and
# test_asking.py asks a model.
NOT_RUN = re.compile(r"towerforge up\b|runs/maps|runs/color|--model my-model")
SAVED_EXAMPLE = re.compile(r"Save this as `(\S+)`:\n\n```\w+\n(.*?)```", re.DOTALL)


def commands_in(page):
    """Each command in a `sh` or `console` block, and whether the page shows it ending with an error."""
    commands = []
    for language, block in re.findall(r"```(sh|console)\n(.*?)```", page.read_text(), re.DOTALL):
        for entry in re.split(r"(?m)^\$ " if language == "console" else "\n", block.replace("\\\n", "")):
            line, _, output = entry.partition("\n")
            if re.match(r"(\w+=\S+ )*towerforge |export TOWERFORGE(?!_SECURITY)", line.strip()):
                commands.append((line.partition(" #")[0].strip(), "error:" in output))
    return commands


PAGES = {manual.name_of(page): commands for page in manual.PAGES if (commands := commands_in(page))}


@pytest.mark.unit
@pytest.mark.parametrize("page", PAGES)
def test_every_command_and_option_exists(page):
    for line in (line.partition("towerforge ")[2] for line, _ in PAGES[page] if "towerforge " in line):
        command, words = typer.main.get_command(app), shlex.split(line)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context("towerforge", words).args == []


@pytest.fixture
def workdir(tmp_path, trunk):
    """A folder with a running stack, and with the files that the manual expects its reader to have."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    brief = {f"training.{key}": value for key, value in BRIEF.items()}
    own = {"data_dir": tmp_path, "reward.lpips_trunk": trunk, "kit": "", **brief}
    settings = settings_with(f"trainer.runs_dir={tmp_path}/stack", *(f"{k}={v}" for k, v in own.items()))
    with LocalStack(settings, ["redis", "renderer", "reward", "trainer"]) as stack:
        own["reward.address"] = stack.address_of("reward")
        environment = {
            f"TOWERFORGE_{key.upper().replace('.', '__')}": str(v) for key, v in own.items() if v != ""
        }
        with Client(own["reward.address"], data_dir=tmp_path) as client:
            add_user_files(tmp_path, client)
            yield tmp_path, os.environ | environment, client


def add_user_files(folder, client):
    (folder / "village").mkdir()
    for name in ("statue.glb", "village/well.glb"):
        shutil.copy(ROOT / "examples/city/fountain.glb", folder / name)
    for page in manual.PAGES:
        for name, content in SAVED_EXAMPLE.findall(page.read_text()):
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(content)
    (river,) = client.render([(ROOT / "examples/river-crossing.js").read_text()])
    for name in ("picture.png", "screenshot.png", "screenshots/1.png"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(river.png())
    cameras = [Orbit(azimuth, 30, 4) for azimuth in range(0, 360, 30)]
    cube = "scene.add(new THREE.Mesh(new THREE.BoxGeometry(), new THREE.MeshNormalMaterial()))"
    (lego := folder / "captures/lego").mkdir(parents=True)
    frames = []
    for number, view in enumerate(client.render([cube], size=32, cameras=cameras)[0].views[1:]):
        Image.fromarray(view.pixels).save(lego / f"{number}.png")
        frames.append({"file_path": str(number), "transform_matrix": view.camera_to_world.tolist()})
    (lego / "transforms.json").write_text(json.dumps({"camera_angle_x": np.radians(40), "frames": frames}))


def rate_a_run(folder, client, run):
    run("demo --levels --out runs/demo --set training.rl.batch_size=16")
    shown = EpisodeSamples.read((folder / "runs/demo" / EpisodeSamples.file).read_bytes())
    raters.rate(client, RatingStore(folder), shown, {"color": 1}, 32)
    run(f"runs start demo {ENDLESS}")


def run(line, folder, environment, shows_error=False):
    words = [
        str(match)
        for word in shlex.split(line)
        for match in ("*" in word and sorted(folder.glob(word))) or [word]
    ]
    done = towerforge(*words, cwd=folder, env=environment, input="q\n")
    excused = MAY_SEE_NO_LEVEL.search(line) and "does not look like a level" in done.stderr
    assert excused or (done.returncode != 0) == shows_error, f"{line}\n{done.stderr}"
    assert "Traceback" not in done.stderr


def run_all(commands, folder, environment):
    # Bound but not listening, it stands for the user's language model and refuses connections.
    with socket.socket() as absent:
        absent.bind(("127.0.0.1", 0))
        changes = SHORTER | {"localhost:8000": f"127.0.0.1:{absent.getsockname()[1]}"}
        for line, shows_error in commands:
            if line.startswith("export "):
                # The running stack does not have that kit.
                environment = environment | dict([line.removeprefix("export ").split("=")])
                environment.pop("TOWERFORGE_REWARD__ADDRESS", None)
            elif not NOT_RUN.search(line):
                variables, _, shortened = line.partition("towerforge ")
                own = dict(each.split("=") for each in variables.split())
                if "--set kit=" in line:
                    environment = {
                        name: value for name, value in environment.items() if "ADDRESS" not in name
                    }
                for pattern, replacement in changes.items():
                    shortened = re.sub(pattern, replacement, shortened)
                run(shortened, folder, environment | own, shows_error)


def until_slow(page):
    return list(itertools.takewhile(lambda command: not SLOW_COMMAND.search(command[0]), PAGES[page]))


@pytest.mark.parametrize("page", [page for page in PAGES if "tutorials/" in page and until_slow(page)])
def test_a_tutorial_s_commands_run_until_it_trains(page, stack, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {"TOWERFORGE_REWARD__ADDRESS": stack.address_of("reward")}
    run_all(until_slow(page), tmp_path, environment)


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.parametrize("page", PAGES)
def test_the_commands_run(page, workdir):
    folder, environment, client = workdir
    if page == "studio.md":
        rate_a_run(folder, client, lambda line: run(line, folder, environment))
    run_all(PAGES[page], folder, environment)
