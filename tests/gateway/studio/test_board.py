"""Editing a level on its board, with a mouse, a finger and the keys."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.gateway.studio.test_upload import GROUND, shows_ground
from tests.support.services import eventually
from towerforge.game import playtest
from towerforge.levels import Camera, parse_program

MINE = """// By me
const map = new Level({ size: [12, 8] });
map.water([5, 0], [6, 7]); // the river
map.route([[0, 2], [11, 2]]); // the way
map.prop("tree", [1, 6]); // the oak
"""


class Board:
    def __init__(self, user, files=None):
        user.upload_all(files or {"mine.js": MINE.encode()})
        user.button("Edit").click()
        self.user, self.surface = user, user.page.get_by_role("application", name="The board")
        expect(self.surface).to_be_visible()

    def fractions(self, *cells, size=(12, 8)):
        return (np.array(cells) + 1.5) / np.add(size, 2)

    def drag(self, *cells):
        self.user.drag(self.surface, self.fractions(*cells).tolist())

    def press(self, *keys):
        for key in keys:
            self.user.page.keyboard.press(key)

    def expect(self, text):
        expect(self.user.editor).to_contain_text(text)

    def program(self):
        return "\n".join(self.user.editor.locator(".cm-line").all_text_contents())


def test_edits_by_mouse_reach_the_program_and_are_undone(user):
    board = Board(user)
    board.drag((8, 2), (8, 4), (8.1, 5))
    board.drag((0, 2), (0, 4), (0, 5))
    user.button("Swap the ends").click()
    board.expect("map.route([[11, 2], [8, 5], [0, 5]]); // the way")
    user.button("Terrain").click()
    board.drag((0, 0), (2, 0))
    user.button("Objects").click()
    board.drag((1, 6), (2, 7))
    board.drag((9, 6))
    board.expect('tower("cannon", [9, 6]')
    expect(user.page.get_by_text("[9, 6] ground, cannon")).to_be_visible()
    edited = board.program()
    assert edited == MINE.replace("[0, 2], [11, 2]", "[11, 2], [8, 5], [0, 5]").replace(
        "the river\n", "the river\nmap.water([0, 0], [2, 0]);\n"
    ).replace(
        "[1, 6]); // the oak\n", '[2, 7]); // the oak\nmap.tower("cannon", [9, 6], { color: "red" });\n'
    )

    board.press(*["Control+z"] * 6)
    eventually(lambda: board.program() == MINE)
    board.press(*["Control+Shift+z"] * 6)
    eventually(lambda: board.program() == edited)
    found = playtest(parse_program(edited))
    expect(board.surface.locator(".heat")).to_have_count(int(np.count_nonzero(found.deaths)))


@pytest.mark.slow
def test_everything_can_be_done_with_keys(user):
    board = Board(user)
    user.button("Delete route").press("Enter")
    user.expect_text("Not playable")
    board.surface.focus()
    board.press("Space", *["ArrowDown"] * 4, "Space", *["ArrowRight"] * 11, "Space")
    board.expect("route([[0, 0], [0, 4], [11, 4]])")
    board.press("Tab", "Tab", "Shift+ArrowRight", "ArrowDown")
    board.expect("route([[0, 0], [1, 4.25], [11, 4]])")
    board.press("Shift+Tab", "Delete")
    board.expect("route([[1, 4.25], [11, 4]])")
    user.check_layout("board-route")

    user.button("Terrain").press("Enter")
    user.page.get_by_label("Paint with").select_option("hill")
    board.surface.focus()
    board.press("ArrowDown", "Shift+ArrowDown", "Shift+ArrowDown")
    board.expect("hill([11, 5], [11, 7])")
    user.button("Objects").press("Enter")
    board.surface.focus()
    board.press("ArrowUp", *["ArrowLeft"] * 10, "Space", "ArrowLeft", "Space")
    board.expect('prop("tree", [0, 6]); // the oak')
    user.check_layout("board-objects")
    board.press("Delete")
    expect(user.editor).not_to_contain_text("tree")

    user.page.get_by_label("Difficulty").fill("0.8")
    board.press("Enter")
    user.expect_text("which gave")
    assert playtest(user.download_level()).difficulty == pytest.approx(0.8, abs=0.05)


@pytest.mark.slow
def test_routes_that_share_a_stretch_stay_joined(user):
    forked = "new Level({ size: [12, 8] }).route([[0, 2], [6, 2], [11, 0]]).route([[0, 2], [6, 2], [11, 7]]);"
    board = Board(user, {"fork.js": forked.encode()})
    board.drag((3, 2), (3, 4), (3, 5))
    board.drag((6, 2), (7, 3), (8, 4))
    board.expect("route([[0, 2], [3, 5], [8, 4], [11, 0]]).route([[0, 2], [3, 5], [8, 4], [11, 7]])")
    user.button("Delete point").click()
    board.expect("route([[0, 2], [3, 5], [11, 0]]).route([[0, 2], [3, 5], [11, 7]])")


@pytest.mark.slow
def test_a_finger_moves_points_over_the_picture_which_a_resize_keeps_in_place(visit):
    user = visit(touch=True)
    board = Board(user, {"mine.js": f'{MINE}map.backdrop("ground.png");'.encode(), "ground.png": GROUND})
    eventually(lambda: shows_ground(board.surface))
    user.swipe(board.surface, board.fractions((11, 2), (11, 4), (11, 6)).tolist())
    user.swipe(board.surface, board.fractions((4, 3.5)).tolist())
    board.expect("route([[0, 2], [4, 3.5], [11, 6]])")
    user.button("Erase").tap()
    user.swipe(board.surface, board.fractions((0, 6), (2, 6), (4, 6)).tolist())
    expect(user.editor).not_to_contain_text("tree")

    user.page.get_by_label("Columns").fill("24")
    user.page.get_by_label("Rows").fill("16")
    user.button("Resize").tap()
    board.expect("size: [24, 16]")
    level = user.download_level()
    assert (level.routes[0].points, level.routes[0].width) == (((0.5, 4.5), (8.5, 7.5), (22.5, 12.5)), 2)
    assert level.terrain[0] == "." * 10 + "~" * 4 + "." * 10


@pytest.mark.slow
def test_a_program_that_has_to_be_run_is_rewritten_only_when_asked(user):
    looped = f'{MINE}for (const x of [0, 1]) map.prop("rock", [x, 0]);\nexport default map;'
    user.upload("mine.js", f'import {{ Level }} from "towerforge/kit";\n{looped}'.encode())
    user.button("Edit").click()
    user.button("Rewrite it").click()
    expect(user.editor).to_contain_text('prop("rock", [1, 0])')
    user.button("Undo").click()
    expect(user.editor).to_contain_text("for (const x")
    expect(user.button("Rewrite it")).to_be_visible()


def test_a_smaller_board_cuts_off_what_is_beyond_it_and_a_bad_edit_names_its_cause(http):
    board = http.post("/studio/api/board/read", json={"program": MINE}).json()["board"]
    assert board["terrain"][2] == ".....~~.....", "the river under the route"
    small = board | {"size": [6, 6], "terrain": [row[:6] for row in board["terrain"][:6]], "objects": []}
    program = http.post("/studio/api/board/edit", json={"program": MINE, "board": small}).json()["program"]
    level = parse_program(program)
    assert (level.size, level.camera, "camera" in program) == ((6, 6), Camera.fitting((6, 6)), False)
    assert [line.partition("//")[2] for line in program.splitlines() if "//" in line] == [
        line.partition("//")[2] for line in MINE.splitlines() if "//" in line
    ]
    bad = board | {"routes": [{"points": [[1, 1], [1, 1]]}]}
    refused = http.post("/studio/api/board/edit", json={"program": MINE, "board": bad})
    assert refused.json() == {"error": "a route needs at least two different points"}


def test_terrain_under_a_route_is_kept_and_can_be_painted(http):
    board = http.post("/studio/api/board/read", json={"program": MINE}).json()["board"]
    board["terrain"][0], board["terrain"][2] = "......~.....", "^....~~....."
    assert (
        http.post("/studio/api/board/edit", json={"program": MINE, "board": board}).json()["board"] == board
    )
