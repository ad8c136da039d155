"""Levels are kept on the server, and no edit overwrites a later one."""

import base64
import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.gateway.studio.test_upload import GROUND, PROGRAM, shows_ground
from tests.support.gateway import in_base64
from tests.support.services import ROOT, eventually
from tests.support.studio import MARKUP
from towerforge.errors import NotFoundError
from towerforge.levels import parse_program
from towerforge.media import pictures
from towerforge_gateway.level_store import LevelStore


@pytest.mark.unit
def test_an_edit_of_an_earlier_revision_becomes_a_copy(tmp_path):
    store, project = LevelStore(tmp_path), {"assets": {"a.png": "AAAA"}}
    first = store.save("", 0, "sketch", "one", project)
    second = store.save(first.id, first.revision, "ignored", "two", None)
    retried = store.save(first.id, first.revision, "ignored", "two", None)
    assert second[:3] == retried[:3] == (first.id, 2, "sketch")
    copy = store.save(first.id, first.revision, "ignored", "other", None)
    assert (store.read(first.id)[1:], store.read(copy.id)[1:]) == (("two", project), ("other", project))
    store.save("", 0, "sketch", "three", None)
    assert [entry.name for entry in LevelStore(tmp_path).entries()] == ["sketch 3", "sketch 2", "sketch"]
    store.delete(first.id)
    with pytest.raises(NotFoundError):
        store.read(first.id)
    assert store.read(copy.id)[2] == project


@pytest.mark.unit
def test_the_first_format_opens(tmp_path):
    shutil.copy(ROOT / "tests/released/0.2/levels.sqlite", tmp_path)
    (entry,) = LevelStore(tmp_path).entries()
    _, program, project = LevelStore(tmp_path).read(entry.id)
    assert entry.name == "River crossing" and parse_program(program).backdrop in project["assets"]


def test_a_thumbnail_shows_the_level_as_it_was_last_saved(http):
    def magenta(**saved):
        entry = http.post("/studio/api/levels/save", json={"name": "a", **saved}).json()
        if (jpeg := http.get("/studio/api/levels/thumbnail", params={"id": entry["id"]}).json()) is None:
            return entry, None
        red, green, blue = pictures.decode(base64.b64decode(jpeg)).transpose(2, 0, 1)
        return entry, ((red > 150) & (green < 80) & (blue > 150)).mean()

    project = {"assets": {"ground.png": in_base64(GROUND)}}
    entry, share = magenta(id="", revision=0, program=PROGRAM, project=project)
    assert share > 0.3
    assert magenta(id=entry["id"], revision=1, program=PROGRAM.replace("art/ground", "absent"))[1] == 0
    assert magenta(id=entry["id"], revision=2, program="level.(")[1] is None


@pytest.mark.slow
def test_a_level_is_found_by_name_in_another_browser_and_an_old_link_overwrites_nothing(user, visit):
    user.upload_all({"mine.js": PROGRAM.encode(), "ground.png": GROUND})
    user.button("Rename").click()
    user.page.get_by_label("Name").fill(name := f"Forêt {MARKUP}")
    user.check_layout("level-renaming")
    user.page.keyboard.press("Enter")
    expect(user.button("Rename")).to_be_focused()
    old_link = user.page.url
    user.editor.press("Control+Home")
    user.page.keyboard.insert_text("// Later.\n")
    user.page.get_by_role("link", name="Levels").click()

    other = visit()
    other.go("levels")
    other.page.get_by_label("Find by name").fill("foret")
    expect(other.page.locator(".level-list img")).to_have_count(1)
    other.check_layout("levels")
    other.page.get_by_role("link", name=name).click()
    expect(other.editor).to_contain_text("// Later.")
    eventually(lambda: shows_ground(other.page.get_by_role("application", name="The level")))

    other.page.goto(old_link)
    other.expect_text("earlier version")
    other.editor.press("Control+Home")
    other.page.keyboard.insert_text("// Instead.\n")
    expect(other.page.get_by_role("heading", level=1)).to_have_text(f"{name} 2")
    other.go("levels?find=foret")
    other.button(f"Delete {name} 2").click()
    other.button("Delete for good").click()
    expect(other.page.locator(".level-list h2")).to_have_text([name])
    other.page.get_by_role("link", name=name).click()
    expect(other.editor).to_contain_text(re.compile("^// Later"))


@pytest.mark.slow
def test_an_edit_during_an_outage_is_saved_afterwards(user, visit):
    user.upload("outage.js", PROGRAM.encode())
    user.expect_text("Playable, at difficulty")
    with user.offline():
        user.editor.press("Control+Home")
        user.page.keyboard.insert_text("// Kept.\n")
        user.expect_text("The level is not saved")
        expect(user.page.get_by_role("alert")).to_have_count(1)
    with user.page.expect_response("**/levels/save"):
        user.page.reload()
    other = visit()
    other.go("levels")
    other.page.get_by_role("link", name="outage").click()
    expect(other.editor).to_contain_text("// Kept.")


@pytest.mark.slow
def test_an_edit_of_a_deleted_level_keeps_its_backdrop(user, http):
    user.upload_all({"deleted.js": PROGRAM.encode(), "ground.png": GROUND})
    user.expect_text("Playable, at difficulty")
    http.post("/studio/api/levels/delete", json={"id": re.search(r"level=(\w+)", old := user.page.url)[1]})
    user.editor.press("Control+Home")
    user.page.keyboard.insert_text("// Kept.\n")
    user.page.wait_for_url(lambda url: url != old)
    user.page.reload()
    assert user.download_files("The source")["art/ground.png"] == GROUND
