"""Programs and their shaders run confined, or not at all. Every file and listener here is the test's own."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.support.services import browser_of, settings_with, towerforge
from towerforge import Client
from towerforge.errors import ConflictError
from towerforge.media.assets import NO_ASSETS
from towerforge.processes.stack import LocalStack
from towerforge.processes.system import find_browser
from towerforge.rpc.render_options import RenderSpec
from towerforge_renderer.pipeline import open_pipeline
from towerforge_renderer.sandbox import graphics_launcher, pool
from towerforge_renderer.sandbox.confinement import confinements

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the confinement is Linux's")

CUBE = "scene.add(new THREE.Mesh(new THREE.BoxGeometry(), new THREE.MeshNormalMaterial()));"


def filters(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("Seccomp_filters:")[2].split()[0])


def launched(cache, script):
    command = [sys.executable, graphics_launcher.__file__, cache, shutil.which("bash"), "-c", script]
    return subprocess.run(command, capture_output=True, text=True, timeout=20)


def needs_landlock():
    if "cannot be confined" in launched(os.devnull, "true").stderr:
        pytest.skip("this kernel has no Landlock")


@pytest.fixture
def browser_without_a_sandbox():
    """Fails as Chromium does where user namespaces are forbidden."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "chromium")
        script.write_text(
            f'#!/bin/sh\ncase "$*" in *--no-sandbox*) exec {find_browser()} "$@";; esac\nexit 1\n'
        )
        for path in (script, script.parent):
            path.chmod(0o755)
        yield f"renderer.browser={script}"


async def processes_that_drew(*settings):
    """The filters of the sandboxes' graphics processes and pages, and whether shaders were kept."""
    async with open_pipeline(settings_with(*settings).renderer) as pipeline:
        others = set(browser_of(os.getpid()))
        assert not (await pipeline.run(CUBE, RenderSpec(16, 16), NO_ASSETS)).HasField("error")
        sandbox = pipeline.sandboxes._idle[-1].browser
        family = set(psutil.Process(sandbox._process.pid).children(recursive=True)) - others
        kinds = {
            kind: [filters(p.pid) - filters(os.getpid()) for p in family if kind in " ".join(p.cmdline())]
            for kind in ("--type=gpu-process", "--type=renderer")
        }
        cached = any(path.name != "index" for path in Path(pipeline.sandboxes._shaders.name).glob("*/*"))
        return *map(min, kinds.values()), cached


async def test_by_default_shaders_are_confined_and_still_cached():
    needs_landlock()
    assert await processes_that_drew() == (1, 1, True)


async def test_without_egl_swiftshader_draws_and_is_confined(monkeypatch, tmp_path):
    needs_landlock()
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_FILENAMES", str(tmp_path / "absent.json"))
    assert await processes_that_drew() == (1, 1, False)


@pytest.mark.slow
async def test_without_landlock_chromium_confines_mesa_and_the_cache_is_given_up(monkeypatch):
    monkeypatch.setattr(pool, "confinements", lambda: [each for each in confinements() if not each.launcher])
    assert await processes_that_drew() == (1, 1, False)
    with pytest.raises(ConflictError, match=r"shaders cannot be confined.*install Mesa"):
        await processes_that_drew("renderer.backend=swiftshader")


def test_the_graphics_process_has_its_cache_and_nothing_else(tmp_path):
    needs_landlock()
    (cache := tmp_path / "cache").mkdir()
    (private := tmp_path / "private").write_text("mine")
    assert launched(cache, f"echo kept > {cache}/shader && cat {cache}/shader").stdout == "kept\n"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for script in (
            f"cat {private}",
            f"echo changed > {private}",
            f"echo new > {tmp_path}/new",
            f"chmod +x {private}",
            f"cat /proc/{os.getpid()}/environ",
            f"kill -0 {os.getpid()}",
            f"echo hello > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}",
        ):
            assert launched(cache, script).returncode == 1, script
            assert subprocess.run(["bash", "-c", script], capture_output=True, timeout=20).returncode == 0


def test_without_chromiums_sandbox_programs_are_refused_and_levels_are_drawn(browser_without_a_sandbox):
    settings = settings_with(browser_without_a_sandbox)
    with (
        LocalStack(settings, ["redis", "renderer", "reward"]) as stack,
        Client(stack.address_of("reward")) as client,
    ):
        for call in (lambda: client.render([CUBE], size=16), lambda: client.score([CUBE], "new Level()")):
            with pytest.raises(ConflictError, match=r"user namespaces.*renderer\.allow_unconfined=true"):
                call()
        assert client.render(["new Level()"], size=16)[0].error is None


@pytest.mark.slow
def test_only_the_operators_setting_lets_programs_run_unconfined(browser_without_a_sandbox, tmp_path):
    (program := tmp_path / "cube.js").write_text(CUBE)
    render = ["render", program, "--out", tmp_path, "--set", browser_without_a_sandbox]
    refused = towerforge(*render)
    assert (refused.returncode, "renderer.allow_unconfined" in refused.stderr) == (1, True)
    assert not (tmp_path / "cube.png").exists()
    assert towerforge(*render, "--set", "renderer.allow_unconfined=true").returncode == 0
    assert (tmp_path / "cube.png").exists()
    doctor = towerforge("doctor", "--set", browser_without_a_sandbox)
    assert (doctor.returncode, "missing  sandbox" in doctor.stdout) == (1, True)
