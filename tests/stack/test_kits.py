"""A kit of the user's own, from a mounted folder, with the images as they are."""

import shutil

import pytest

from benchmarks.compose import Compose
from tests.support.services import ROOT, towerforge
from tests.support.training import BRIEF
from towerforge import Client
from towerforge.levels import Builder, load_kit, parse_program

pytestmark = [pytest.mark.stack, pytest.mark.timeout(400)]

RECIPE = [*BRIEF, "training.warm_start.steps=150", "training.warm_start.levels=64"]


def test_a_mounted_kit_trains_and_builds(tmp_path, monkeypatch):
    kit = shutil.copytree(ROOT / "examples/city", tmp_path / "kits/my city")
    bare, with_model = Builder((6, 6), load_kit(kit)), Builder((6, 6), load_kit(kit))
    with_model.fountain((2, 2))
    with Compose(KITS_DIR=str(kit.parent), KIT=kit.name) as compose:
        compose.up(renderer=2)
        monkeypatch.setenv("TOWERFORGE_SECURITY__TOKEN", compose.token())
        for renderer in compose.containers("renderer"):
            assert [mount["Destination"] for mount in renderer.attrs["Mounts"]] == ["/config"]
        with Client(compose.address("reward")) as client:
            without, *others = client.render(
                [bare.build(), *[with_model.build()] * 200], size=48, cache=False
            )
        assert len({render.pixels.tobytes() for render in others} - {without.pixels.tobytes()}) == 1

        assert (others[0].pixels[..., 2] > 200).any() and not (without.pixels[..., 2] > 200).any(), "water"
        (tmp_path / "a.png").write_bytes(others[0].png())
        trainer = ["--trainer", compose.address("trainer")]
        trained = towerforge(
            "runs", "start", "town", "--watch", *(f"--set={each}" for each in RECIPE), *trainer
        )
        assert trained.returncode == 0, trained.stderr
        (tmp_path / "own.yaml").write_text(f"kit: {kit}")
        built = towerforge(
            "runs",
            "build",
            "town",
            tmp_path / "a.png",
            "--out",
            tmp_path,
            "--config",
            tmp_path / "own.yaml",
            *trainer,
        )
        assert built.returncode == 0, built.stderr
    assert parse_program((tmp_path / "a/level.js").read_text()).kit.name == "city"
