"""The Build page: editing, scoring, playing and downloading a level."""

import io
import re
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.gateway import TOKEN
from tests.support.services import ROOT, eventually
from tests.support.studio import MARKUP
from towerforge.levels import level_from_json, parse_program
from towerforge_gateway.json_types import data_url

RIVER = (ROOT / "examples/river-crossing.js").read_text()


@pytest.mark.slow
def test_from_a_sketch_to_a_level_to_a_game_to_downloads(visit):
    user = visit()
    page = user.page
    user.check_layout("build-empty")
    page.get_by_label("Board").select_option("12x12")
    expect(page.locator(".sketch svg")).to_have_attribute("viewBox", "0 0 1000 1000")
    sheet = page.get_by_role("application", name="Sheet")
    sheet.focus()
    for key in [" ", *["ArrowRight"] * 6, *["ArrowDown"] * 6, *["ArrowRight"] * 5, " "]:
        page.keyboard.press(key)
    box = sheet.bounding_box()

    def point(x, z):
        return box["x"] + box["width"] * (x + 0.5) / 12, box["y"] + box["height"] * (z + 0.5) / 12

    user.button("Tower").click()
    page.mouse.click(*point(8, 6))
    user.button("Water").click()
    page.mouse.move(*point(1, 9))
    page.mouse.down()
    page.mouse.move(*point(3, 9), steps=4)
    page.mouse.up()
    user.button("Clear").click()
    user.button("Undo").click()
    page.reload()
    expect(user.button("Build it")).to_be_enabled()
    user.check_layout("build-sketched")
    with user.delayed("api/build"):
        user.button("Build it").click()
        user.expect_text("Building the level")
        user.check_layout("build-reading")
    user.expect_text("The agent is editing")
    user.expect_text("Playable, at difficulty")
    expect(page.get_by_label("The agent's edits")).to_contain_text("Route × 1")
    user.check_layout("build-orbit")

    canvas = page.get_by_role("application", name="The level")
    before = canvas.screenshot()
    canvas.press("ArrowLeft")
    canvas.blur()
    eventually(lambda: canvas.screenshot() != before)

    user.button("Play").click()
    game = page.frame_locator("iframe")
    expect(game.locator("#lives")).to_have_text("20")
    user.check_layout("build-play")
    game.locator("#start").click()
    frame = page.frames[1]
    eventually(lambda: frame.evaluate("towerforge.state().phase") != "break")
    reach = "() => {{ try {{ return {} }} catch (error) {{ return error.name }} }}"
    tried = [
        frame.evaluate(reach.format(code))
        for code in ("origin", "sessionStorage.token", "parent.document.title")
    ]
    assert tried == ["null", "SecurityError", "SecurityError"]

    user.button("Download").click()
    user.check_layout("build-download")
    name, program = user.download("Program")
    level = parse_program(program.decode())
    assert name == "sketch.js"
    assert level.cells_of("~") == {(1, 9), (2, 9), (3, 9)} and (8, 6) in [o.cell for o in level.objects]
    assert level_from_json(user.download("Data")[1].decode()) == level
    assert user.download("One page that plays")[1].startswith(b"<!doctype html>")
    assert user.download("3D model")[1].startswith(b"glTF")
    name, packed = user.download("Tiled map in JSON")
    assert (name, len(zipfile.ZipFile(io.BytesIO(packed)).namelist())) == ("sketch.tmj.zip", 2)

    # All of it is in the address, for this browser and for another.
    page.reload()
    user.expect_text("Built from your drawing")
    friend = visit()
    friend.page.goto(page.url)
    assert friend.download("Program")[1] == program


def test_an_error_is_shown_at_its_line_and_a_wrong_statement_hurts_the_score(user):
    user.upload("level.js", b"const level = new Level({ size: [6, 6] });\nlevel.hill([1, 1]);\n")
    user.expect_text("Not playable")
    user.editor.press("Control+End")
    user.page.keyboard.insert_text('level.prop("nope", [0, 0]);')
    user.expect_text("Line 3: unknown prop")
    user.page.keyboard.press("Shift+Home")
    user.page.keyboard.insert_text("level.water([0, 3], [5, 5]);")
    user.button("Score").click()
    expect(user.page.locator(".effects button:has(.hurts)")).to_contain_text(["level.water"])


@pytest.mark.slow
def test_editing_shows_errors_at_their_line_and_what_each_statement_is_worth(services, visit):
    user = visit()
    page = user.page
    user.upload(f"{MARKUP}.png", b"no picture")
    user.expect_text(f"“{MARKUP}.png”: not a picture")
    user.check_layout("build-refused")
    user.upload(f"{MARKUP}.png", services.client.render([RIVER], size=384)[0].png())
    user.expect_text("Playable, at difficulty")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)

    user.editor.press("Control+End")
    page.keyboard.insert_text(f"level.prop({MARKUP!r}, [0, 0]);")
    user.expect_text(re.compile(rf"Line \d+: unknown prop .{re.escape(MARKUP)}"))
    expect(page.locator(".cm-lintRange-error").first).to_contain_text("level")
    user.check_layout("build-error")
    page.keyboard.press("Shift+Home")
    page.keyboard.insert_text("level.water([0, 10], [3, 10]);")
    user.button("Score").click()
    expect(page.locator(".effects button:has(.hurts)")).to_contain_text(["level.water([0, 10], [3, 10]);"])
    expect(page.locator(".effects button:has(.helps)").first).to_contain_text(
        re.compile("palette|camera|road|route|water")
    )
    expect(page.locator(".gains .hurts")).to_have_count(1)
    user.check_layout("build-score")

    # Any other program is run by a renderer, and only its picture comes back.
    user.button("Orbit").click()
    user.editor.press("Control+a")
    page.keyboard.insert_text("window.ran = 1; scene.add(new THREE.Mesh(new THREE.TorusKnotGeometry()));")
    expect(page.get_by_alt_text("What the program draws")).to_be_visible()
    assert page.evaluate("window.ran") is None
    user.button("Play").click()
    user.expect_text("This is a snippet, not a level")
    user.check_layout("build-unplayable")

    user.go("build?code=damaged")
    user.expect_text("cut off or damaged")
    user.go("build")
    user.upload("mine.js", RIVER.encode("utf-16"))
    user.expect_text("A river from the far edge")
    user.editor.press("Control+Home")
    opened = page.url
    page.keyboard.insert_text("// Mine.\n")
    page.wait_for_url(lambda url: url != opened)
    page.goto(opened)
    expect(user.editor).not_to_contain_text("Mine.")
    page.go_back()
    expect(user.editor).to_contain_text("Mine.")
    user.go("nowhere")
    user.expect_text("There is no such page")
    user.check_layout("not-found")


@pytest.mark.parametrize(
    "names",
    [["new"], pytest.param(["page", "back", "another", "reload", "closed"], marks=pytest.mark.slow)],
    ids="-".join,
)
def test_what_was_typed_last_survives_leaving(user, names):
    user.upload("level.js", b"new Level();")
    expect(user.editor).to_have_text(typed := "new Level();")
    page = user.page

    def click(name):
        page.get_by_role("link", name=name, exact=True).click()

    def reopen():
        address = page.url
        page.close()
        user.page = user.context.new_page()
        user.page.goto(address)
        user.page.get_by_label("Token").fill(TOKEN)
        user.page.keyboard.press("Enter")

    def open_another():
        click("New level")
        user.upload("other.js", b"other")
        expect(user.editor).to_have_text("other")
        page.evaluate("history.go(-2)")

    ways = {
        "new": lambda: (click("New level"), user.expect_text("Build a level"), page.go_back()),
        "page": lambda: (click("Stack"), expect(user.editor).to_have_count(0), click("Build")),
        "back": lambda: (page.go_back(), expect(user.editor).to_have_count(0), page.go_forward()),
        "another": open_another,
        "reload": page.reload,
        "closed": reopen,
    }
    for name in names:
        # However slow the test, the address does not get the text before the page is left.
        page.evaluate("""() => {
            const real = window.CompressionStream, editor = document.querySelector(".editor");
            window.CompressionStream = function (format) {
                const stuck = { writable: new WritableStream(), readable: new ReadableStream() };
                return editor.isConnected ? stuck : new real(format);
            };
        }""")
        user.editor.press("Control+End")
        page.keyboard.type(f"/*{name}*/")
        ways[name]()
        expect(user.page.get_by_role("textbox", name="Program")).to_have_text(typed := f"{typed}/*{name}*/")
    eventually(lambda: "draft" not in user.page.evaluate("Object.keys(localStorage).join()"))
    user.page.reload()
    expect(user.page.get_by_role("textbox", name="Program")).to_have_text(typed)


def test_a_build_that_the_first_release_kept_still_opens(visit):
    user = visit()
    user.upload("old.js", RIVER.encode())
    user.expect_text("Playable, at difficulty")
    picture = data_url(np.zeros((8, 8, 3), np.uint8))
    build = {"picture": picture, "kind": "map", "as_read": RIVER, "confidence": 0.9, "changes": []}
    build |= {"warnings": [], "steps": [{"caption": "An empty board"}]}
    user.page.evaluate("(build) => localStorage.setItem('builds', JSON.stringify([['old', build]]))", build)
    user.page.goto(f"{user.page.url}&level=old")
    user.expect_text("Read as a map, with 90% confidence")
    expect(user.page.get_by_alt_text("Your picture")).to_have_attribute("src", picture)
