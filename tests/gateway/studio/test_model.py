"""The Model page, and the route that it calls."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.services import ROOT
from tests.support.studio import MARKUP
from towerforge.media.glb import check_glb
from towerforge.media.pictures import decode, encode_png

TOWER = (ROOT / "examples/tower.png").read_bytes()


def open_page(user):
    """A small budget keeps the writer quick."""
    user.page.route(
        "**/v1/model", lambda route: route.continue_(post_data=route.request.post_data_json | {"budget": 4})
    )
    user.go("model")
    user.expect_text("Drop a picture here")


def test_a_picture_becomes_a_model_that_is_revised_and_downloaded(user):
    open_page(user)
    user.upload(f"{MARKUP}.png", TOWER)
    expect(user.page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    name, program = user.download("model.js")
    assert name == "model.js" and b"export default model;" in program
    check_glb(user.download("model.glb")[1])

    with user.page.expect_response("**/v1/model") as revised:
        user.button("Revise this part").click()
    assert revised.value.ok and revised.value.request.post_data_json["revise"] == program.decode()


@pytest.mark.slow
def test_every_state_fits_a_phone_and_a_desktop(user, visit):
    open_page(user)
    user.check_layout("model-start")
    user.upload("blank.png", encode_png(np.zeros((8, 8, 3), np.uint8)))
    user.expect_text("“blank.png”: the picture is blank")
    user.check_layout("model-refused")
    with user.delayed("v1/model"):
        user.upload("tower.png", TOWER)
        user.expect_text("Writing the model")
        user.check_layout("model-writing")
    expect(canvas := user.page.locator("canvas")).to_be_visible()
    user.check_layout("model-written")

    canvas.focus()
    before = decode(canvas.screenshot())
    user.page.keyboard.press("ArrowLeft")
    assert (decode(canvas.screenshot()) != before).any()
    with user.delayed("v1/model"):
        user.button("Revise this part").click()
        user.expect_text("Revising")
        user.check_layout("model-revising")
    user.expect_text("The other parts stay")
    user.page.reload()
    expect(user.page.get_by_alt_text("The object in the picture")).to_be_visible()

    (other := visit()).page.goto(user.page.url)
    other.expect_text("This browser does not have the picture")
    expect(other.button("Revise this part")).to_be_disabled()
    other.page.emulate_media(reduced_motion="reduce")
    other.check_layout("model-shared")
