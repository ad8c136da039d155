"""The exported game, in real Chromium, with the test in charge of its clock."""

import io
import json
import mimetypes
from dataclasses import replace
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image, ImageSequence
from playwright.sync_api import expect, sync_playwright

from benchmarks.plain_browser import launch_options
from tests.support.cli import run_cli
from towerforge.export import rendered
from towerforge.export.sources import GameLevel, files_of, game_page, scene_module
from towerforge.game import balance, playtest, replay
from towerforge.levels import Level, Placement, Route, Wave, load_kit, parse_program, print_program
from towerforge.levels.kit import KIT_FOLDER, THREE_FOLDER
from towerforge.media.pictures import decode, encode_png

BOARD = ["........", "======..", ".....=..", ".^^..=..", ".....===", "~~......"]
WAVES = [Wave("runner", 10), Wave("swarm", 16), Wave("runner", 8, 2)]
PINK = (230, 60, 160)
BOXES = {"archer": PINK, "runner": (20, 250, 250)}
DEVICES = {
    "desktop": {"viewport": {"width": 800, "height": 520}},
    "phone": {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True},
}


@pytest.fixture(scope="module")
def level():
    ends = [Placement("spawn", 0, 1), Placement("base", 7, 4)]
    return balance(replace(Level(BOARD, ends), waves=WAVES), 0.6).level


@pytest.fixture(scope="module")
def browser(client):
    backend = client.render(["new Level()"], size=16)[0].backend.partition(":")[0]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(**launch_options(backend))


@pytest.fixture
def open_game(browser, level, tmp_path):
    (file := tmp_path / "game.html").write_text(
        game_page("<b>Fort & {{script}}", [GameLevel(level, playtest(level).replay)])
    )
    contexts, troubles = [], []

    def opened(device="desktop"):
        contexts.append(browser.new_context(offline=True, **DEVICES[device]))
        page = contexts[-1].new_page()
        page.on("pageerror", troubles.append)
        page.on("request", lambda request: request.url.startswith("http") and troubles.append(request))
        page.clock.install(time=0)
        page.clock.pause_at(1)
        page.goto(file.as_uri())
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not troubles


def state(page):
    return page.evaluate("towerforge.state()")


def press(page, selector, touch=False):
    """Playwright would first wait for frames, which come only when the test says so."""
    expect(button := page.locator(selector)).to_be_enabled()
    box = button.bounding_box()
    (page.touchscreen.tap if touch else page.mouse.click)(
        box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    )


def choose(page, x, z, touch=False):
    point = page.evaluate("([x, z]) => towerforge.pointOf(x, z)", [x, z])
    (page.touchscreen.tap if touch else page.mouse.click)(point["x"], point["y"])


def play_until(page, *phases):
    while page.locator("#speed").text_content() != "8×":
        press(page, "#speed")
    for _ in range(200):
        page.clock.fast_forward(500)
        if state(page)["phase"] in phases:
            return state(page)
    raise AssertionError(f"the game never reached {phases}")


@pytest.mark.parametrize("device", DEVICES)
def test_a_level_is_won_by_clicking(open_game, level, device):
    page, touch = open_game(device), device == "phone"
    for action in playtest(level).replay:
        if action["type"] == "start":
            press(page, "#start", touch)
            play_until(page, "break", "won", "lost")
        else:
            choose(page, action["x"], action["z"], touch)
            press(page, f"#offers [name={action.get('kind', action['type'])}]", touch)
    expect(page.locator("#ending h2")).to_have_text("Victory")
    assert replay(level, page.evaluate("towerforge.actions()")) == state(page)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_level_is_lost_by_idling(open_game, level):
    page = open_game()
    assert play_until(page, "won", "lost") == replay(level, [])
    expect(page.locator("#ending h2")).to_have_text("Defeat")
    press(page, "#again")
    assert (state(page)["lives"], state(page)["wave"]) == (level.lives, 0)
    expect(page.locator("#ending")).to_be_hidden()


def test_the_bot_s_replay_ends_as_it_does_from_python(open_game, level):
    page = open_game()
    press(page, "#watch")
    assert play_until(page, "won", "lost") == replay(level, playtest(level).replay)
    expect(page.locator("#ending h2")).to_have_text("The bot wins")


def test_pausing_orbiting_upgrading_and_selling(open_game, level):
    page = open_game()
    assert page.title() == page.locator("#title").text_content() == "<b>Fort & {{script}}"
    press(page, "#pause")
    page.clock.fast_forward(500)
    assert state(page)["tick"] == 0

    before = page.evaluate("towerforge.pointOf(2, 3)")
    page.mouse.move(400, 250)
    page.mouse.down()
    page.mouse.move(500, 260, steps=3)
    page.mouse.up()
    page.clock.fast_forward(20)
    assert page.evaluate("towerforge.pointOf(2, 3)") != before
    expect(page.locator("#offers button")).to_have_count(0)

    choose(page, 2, 3)
    expect(page.locator("#hint")).to_contain_text("hill")
    for name in ("cannon", "upgrade"):
        press(page, f"#offers [name={name}]")
    assert state(page)["towers"][0]["tier"] == 1
    expect(page.locator("#offers [name=upgrade]")).to_be_disabled()
    press(page, "#offers [name=sell]")
    assert (state(page)["towers"], state(page)["gold"]) == ([], level.gold - 165 + 115)


def test_a_skin_is_in_the_page_and_on_its_tower(browser, level, tmp_path):
    pictures = []
    for skin in ("ember", "frost"):
        dressed = replace(level, objects=(*level.objects, Placement("archer", 0, 0, {"skin": skin})))
        (file := tmp_path / f"{skin}.html").write_text(game_page("Fort", [GameLevel(dressed, [])]))
        with browser.new_context(offline=True, viewport={"width": 480, "height": 360}) as context:
            page = context.new_page()
            page.clock.install(time=0)
            page.clock.pause_at(1)
            page.goto(file.as_uri())
            page.clock.run_for(20)
            pictures.append(page.locator("canvas").screenshot())
    assert pictures[0] != pictures[1]


@pytest.fixture
def dressed(client, level, tmp_path):
    """The level, in a kit whose archers and runners are unlit boxes."""
    box = (
        "scene.add(new THREE.Mesh(new THREE.BoxGeometry(), new THREE.MeshBasicMaterial({ color: 'rgb%s' })))"
    )
    renders = client.render([box % (color,) for color in BOXES.values()], size=16, outputs=["glb"])
    for kind, render in zip(BOXES, renders, strict=True):
        (tmp_path / f"{kind}.glb").write_bytes(render.glb)
    units = {"towers": {"archer": {"model": "archer.glb"}}, "enemies": {"runner": {"model": "runner.glb"}}}
    (tmp_path / "kit.json").write_text(
        json.dumps({"format": 1, "name": "boxes", "extends": "tower-defense", **units})
    )
    load_kit(tmp_path)
    return parse_program(print_program(level).replace("Level({", 'Level({ kit: "boxes",'))


@pytest.mark.slow
def test_a_kit_s_enemies_are_in_the_gif(client, dressed):
    brief = replace(dressed, waves=[Wave("runner", 1)])
    gif = rendered.replay_gif(client, brief, [{"tick": 0, "type": "start"}], (160, 120))
    frames = [
        np.asarray(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(Image.open(io.BytesIO(gif)))
    ]
    assert (abs(np.array(frames) - BOXES["runner"]).max(axis=-1) < 16).any()


def test_a_kit_s_models_are_its_towers_and_enemies(browser, client, dressed, tmp_path):
    with_tower = replace(dressed, objects=(*dressed.objects, Placement("archer", 2, 2, kit=dressed.kit)))
    assert share_of(PINK, rendered.picture(client, with_tower, (96, 96))) > 0.003
    assert files_of(with_tower).keys() == {"archer.glb"}

    (file := tmp_path / "game.html").write_text(game_page("Boxes", [GameLevel(dressed, [])]))
    with browser.new_context(offline=True, viewport={"width": 640, "height": 420}) as context:
        page = context.new_page()
        page.clock.install(time=0)
        page.clock.pause_at(1)
        page.goto(file.as_uri())
        expect(page.locator("#hint")).to_contain_text("Choose a cell")
        page.clock.fast_forward(20)
        choose(page, 2, 2)
        press(page, "#offers [name=archer]")
        press(page, "#start")
        page.clock.fast_forward(500)
        choose(page, 2, 2)
        expect(page.locator("#hint")).to_have_text("Archer, tier 1 of 3")
        choose(page, 0, 5)
        page.clock.fast_forward(20)
        picture = page.screenshot()
    assert all(share_of(color, picture) > 0.0005 for color in BOXES.values())


def picture_of(color):
    return encode_png(np.full((8, 8, 3), color, np.uint8))


def share_of(color, png):
    return (decode(png) == color).all(axis=-1).mean()


def test_the_largest_board_is_played_on_its_backdrop_with_the_building_sites_marked(browser, tmp_path):
    route = Route([(-3, 2), (30, 20), (66, 60)], 2, smooth=True)
    level = replace(Level.empty((64, 64)), routes=[route], backdrop="map.png")
    (file := tmp_path / "game.html").write_text(
        game_page("Map", [GameLevel(level, [], {"map.png": picture_of(PINK)})])
    )
    with browser.new_context(offline=True, **DEVICES["desktop"]) as context:
        page = context.new_page()
        page.clock.install(time=0)
        page.clock.pause_at(1)
        page.goto(file.as_uri())
        expect(page.locator("#hint")).to_contain_text("Choose a dot")
        page.clock.run_for(20)
        marked = share_of(PINK, page.screenshot())

        for x, z in ((0, 63), (63, 0), (30, 23)):
            choose(page, x, z)
            press(page, "#offers [name=archer]")
        assert [(tower["x"], tower["z"]) for tower in state(page)["towers"]] == [(0, 63), (63, 0), (30, 23)]

        press(page, "#watch")
        page.clock.run_for(20)
        assert 0.1 < marked + 0.01 < share_of(PINK, page.screenshot())


@pytest.mark.parametrize(
    ("script", "backdrop"),
    [
        (
            """import { Level } from "/kit/index.js";
            const { scene, camera, loaded } = new Level().backdrop("art/map.png").build();
            await loaded;""",
            "/app/art/map.png",
        ),
        ('import { scene, camera } from "/levels/one.js";', "/levels/art/map.png"),
    ],
    ids=["beside the page", "beside an exported module"],
)
def test_a_backdrop_loads_in_an_app_of_one_s_own(browser, script, backdrop):
    imports = {"three": "/three/build/three.module.js", "three/addons/": "/three/examples/jsm/"}
    files = {
        "/app/index.html": f"""<script type="importmap">{json.dumps({"imports": imports})}</script>
            <body><script type="module">import {{ WebGLRenderer }} from "three"; {script}
            const renderer = new WebGLRenderer({{ preserveDrawingBuffer: true }});
            renderer.render(scene, camera);
            document.body.append(renderer.domElement);</script>""",
        "/levels/one.js": scene_module(replace(Level.empty(), backdrop="art/map.png")),
        backdrop: picture_of(PINK),
    }

    def serve(route):
        path = urlsplit(route.request.url).path
        _, folder, name = path.split("/", 2)
        if path in files:
            route.fulfill(body=files[path], content_type=mimetypes.guess_type(path)[0])
        else:
            route.fulfill(path={"kit": KIT_FOLDER, "three": THREE_FOLDER}[folder] / name)

    with browser.new_context() as context:
        context.route("**/*", serve)
        page = context.new_page()
        page.goto("http://app.invalid/app/index.html")
        assert share_of(PINK, page.locator("canvas").screenshot()) > 0.1


def test_a_folder_is_one_game_with_a_menu_that_remembers_a_win(browser, level, tmp_path):
    easy = replace(level, waves=(Wave("runner", 1),), backdrop="map.png")
    for name, color in (("level-10", PINK), ("level-0002", BOXES["runner"])):
        (folder := tmp_path / "levels" / name).mkdir(parents=True)
        (folder / "level.js").write_text(print_program(replace(easy, gold=color[0])))
        (folder / "level.json").write_text("out of date")
        (folder / "map.png").write_bytes(picture_of(color))
    (tmp_path / "levels/z<b>.js").write_text(print_program(level))
    run_cli("export", "levels", "--out", "Fort.html", cwd=tmp_path)
    assert "only as a game" in run_cli("export", "levels", "--out=a.png", cwd=tmp_path, status=2).stderr

    with browser.new_context(offline=True, **DEVICES["phone"]) as context:
        (page := context.new_page()).goto((tmp_path / "Fort.html").as_uri())
        expect(page.locator("#cards[aria-busy=false] b")).to_have_text(
            ["Level 2", "Level 10", "Z<b>"], timeout=60_000
        )
        for canvas, color in zip(page.locator("#cards canvas").all(), (BOXES["runner"], PINK), strict=False):
            assert (np.abs(decode(canvas.screenshot()).astype(int) - color).max(axis=2) < 12).mean() > 0.1
        page.click("#cards a")
        for button in ("speed", "speed", "speed", "start"):
            page.click(f"#{button}")
        page.click("#next", timeout=60_000)
        expect(page.locator("#title")).to_have_text("Level 10")
        page.click("#levels")
        expect(page.locator("#cards .stars")).to_have_text(["★★★", "☆☆☆", "☆☆☆"])
