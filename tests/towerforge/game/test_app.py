"""The npm package, in an app that has another release of three.js."""

import shutil
import subprocess

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from benchmarks.plain_browser import launch_options
from tests.support.services import ROOT
from towerforge.media.pictures import decode
from towerforge.programs import bundler

RELEASE = "0.160"
WRONG_TYPES = """
import { Board, Game } from "towerforge/game";
import { Level } from "towerforge/kit";
const lives: number = new Game(new Board(new Level().road([[0, 0], [3, 0]]).spawn([0, 0]).toJSON())).lives;
// @ts-expect-error A cell is a list.
new Level().tower("mage", 3);
// @ts-expect-error The board is an Object3D.
const board: string = new Level().build().board;
"""


@pytest.mark.slow
def test_an_app_shows_a_level_and_moves_an_enemy_with_its_own_three(client, tmp_path):
    def run(*command):
        subprocess.run(command, cwd=tmp_path, check=True)

    shutil.copytree(ROOT / "examples/app", tmp_path, dirs_exist_ok=True)
    (tmp_path / "package.json").write_text('{"type": "module"}')
    run(
        "npm", "install", "--no-audit", "--install-links", ROOT, f"three@{RELEASE}", f"@types/three@{RELEASE}"
    )
    assert len(list(tmp_path.glob("**/node_modules/three"))) == 1

    (tmp_path / "types.ts").write_text(WRONG_TYPES)
    options = "--noEmit --strict --allowJs --checkJs --skipLibCheck --module preserve --target es2023"
    run(ROOT / "node_modules/.bin/tsc", *options.split(), "main.js", "types.ts")

    probe = (
        'import * as app from "./main.js"; import * as THREE from "three"; window.seen = { ...app, THREE };'
    )
    (tmp_path / "app.js").write_text(
        bundler.esbuild("--bundle", "--format=esm", source=probe, folder=tmp_path)
    )
    with sync_playwright() as playwright:
        backend = client.render(["new Level()"], size=16)[0].backend.partition(":")[0]
        page = playwright.chromium.launch(**launch_options(backend)).new_page(
            viewport={"width": 480, "height": 320}
        )
        page.route(
            "http://app.test/*",
            lambda route: route.fulfill(path=tmp_path / route.request.url.rpartition("/")[2]),
        )
        page.clock.install(time=0)
        page.clock.pause_at(1)
        page.goto("http://app.test/index.html")
        assert page.evaluate("[seen.THREE.REVISION, seen.board instanceof seen.THREE.Object3D]") == [
            RELEASE[2:],
            True,
        ]
        places = []
        for number in range(2):
            page.clock.fast_forward(2000)
            pixels = decode(page.screenshot(path=tmp_path / f"{number}.png"))
            places.append(np.argwhere((pixels == (255, 0, 255)).all(axis=2)).mean(axis=0))
    assert (places[1] > places[0] + 20).all() and len(np.unique(pixels.reshape(-1, 3), axis=0)) > 100
