"""The routes that were read from a picture, and the hints that correct them."""

import base64
import io
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect

ROAD = np.array([(0, 0.25), (0.35, 0.25), (0.35, 0.75), (0.7, 0.75), (0.7, 0.4), (1, 0.4)])
SHAPE = (1800, 1200)


def saved(image, kind):
    image.save(file := io.BytesIO(), kind)
    return file.getvalue()


def painted_map():
    grass = np.random.default_rng(0).normal((80, 150, 60), 5, (60, 90, 3)).astype(np.uint8)
    image = Image.fromarray(grass).resize(SHAPE)
    for color, width in (("#8a6a3c", 120), ("#d2b074", 100)):
        ImageDraw.Draw(image).line((ROAD * SHAPE).ravel().tolist(), color, width, "curve")
    return image


def picture_of(user):
    return user.page.get_by_role("application", name="Hints on your picture")


@contextmanager
def rebuilding(user, is_wanted):
    """Waits for the build whose request `is_wanted`, and for the page to show it."""

    def is_answer(response):
        return response.url.endswith("/api/build") and is_wanted(response.request.post_data_json)

    with user.page.expect_response(is_answer) as answer:
        yield answer
    expect(user.page.get_by_text("Building again")).to_have_count(0)


def has_hints(**wanted):
    def is_wanted(request):
        given = {name: value for name, value in request.get("hints", {}).items() if value}
        return given.keys() == wanted.keys() and all(
            np.shape(given[name]) == np.shape(value) and np.allclose(given[name], value, atol=0.005)
            for name, value in wanted.items()
        )

    return is_wanted


def shown_route(user):
    points = picture_of(user).locator(".route .casing").last.get_attribute("points")
    return np.array([point.split(",") for point in points.split()], float) / (1000, 1000 / 1.5)


@pytest.mark.slow
def test_clicks_on_the_picture_turn_its_route_round(user):
    file = saved(painted_map(), "TIFF")
    user.upload("map.tiff", file)
    user.expect_text("% confidence")
    expect(picture_of(user).locator(".route").first).to_be_attached()
    user.page.reload()
    expect(picture_of(user).locator(".route").first).to_be_attached()

    start, end = ROAD[[-1, 0]].clip(0.02, 0.98)
    with rebuilding(user, has_hints(start=start, end=end)) as answer:
        user.drag(picture_of(user), [start])
        user.drag(picture_of(user), [end])
    assert base64.b64decode(answer.value.request.post_data_json["picture"]) == file
    route = shown_route(user)
    assert np.allclose(route, answer.value.json()["routes_in_picture"][0], atol=0.001)
    assert np.allclose(route[[0, -1]], [start, end], atol=0.06)


@pytest.mark.slow
def test_hints_are_moved_and_removed_by_pointer_and_by_keys(user):
    page, picture = user.page, picture_of(user)
    user.upload("map.png", saved(painted_map(), "PNG"))
    user.expect_text("Playable, at difficulty")
    user.check_layout("picture")

    ends, crop = {"start": [0.05, 0.25], "end": [0.9, 0.4]}, [0.02, 0.1, 0.95, 0.9]
    with rebuilding(user, has_hints(**ends, through=[[0.35, 0.5], [0.6, 0.75]], crop=crop)):
        for point in (*ends.values(), (0.35, 0.5), (0.5, 0.75)):
            user.drag(picture, [point])
        user.drag(picture, [(0.5, 0.75), (0.55, 0.7), (0.6, 0.75)])
        user.button("Crop").click()
        user.drag(picture, [crop[2:], (0.5, 0.5), crop[:2]])
    page.reload()
    expect(user.button("Point 2: 60% across")).to_be_visible()
    expect(page.get_by_text("Back button returns")).to_have_count(0)
    user.check_layout("picture-hinted")

    with rebuilding(user, has_hints(start=[0.11, 0.25], end=ends["end"], through=[[0.35, 0.5]])):
        user.button("Remove Crop").click()
        user.button("Remove Point 2").click()
        user.button("Point 1:").press("Delete")
        for key in (*["Shift+ArrowLeft"] * 3, "Space"):
            page.keyboard.press(key)
        for key in ("Shift+ArrowRight", "ArrowRight"):
            user.button("Start:").press(key)

    with rebuilding(user, has_hints()):
        user.button("Clear the hints").click()


@pytest.mark.slow
def test_the_switch_sets_the_backdrop_and_an_edited_program_is_not_lost(user):
    page, switch = user.page, user.page.get_by_role("switch")
    user.upload("map.png", saved(painted_map(), "PNG"))
    user.expect_text("Playable, at difficulty")
    expect(switch).to_be_checked()
    user.editor.press("Control+Home")
    page.keyboard.insert_text("// Mine.\n")
    user.expect_text("Back button returns")
    with rebuilding(user, lambda request: request.get("backdrop") is False):
        switch.uncheck()
    expect(user.editor).not_to_contain_text("level.backdrop")
    page.go_back()
    expect(user.editor).to_contain_text("// Mine.")
    expect(switch).to_be_checked()
    expect(page.get_by_role("application", name="The level")).to_be_visible()
    assert len(user.download_files("The source")) == 2


@pytest.mark.slow
def test_a_refused_picture_takes_hints(user):
    image = Image.new("RGB", (900, 600), "white")
    ImageDraw.Draw(image).text(
        (40, 40), "\n".join(["A page of text is not a level. " * 3] * 20), "black", font_size=20
    )
    user.upload("page.png", saved(image, "PNG"))
    user.expect_text("does not look like a level")
    user.page.reload()
    expect(picture_of(user).locator("svg")).to_be_attached()
    expect(user.button("Open the level")).to_be_disabled()
    user.check_layout("picture-refused")
    with rebuilding(user, has_hints(start=[0.1, 0.5], end=[0.9, 0.5])):
        user.drag(picture_of(user), [(0.1, 0.5)])
        user.drag(picture_of(user), [(0.9, 0.5)])
    user.check_layout("picture-accepted")
    user.button("Open the level").click()
    user.expect_text("Playable, at difficulty")
    assert np.allclose(shown_route(user)[[0, -1]], [(0.1, 0.5), (0.9, 0.5)], atol=0.1)


@pytest.mark.slow
def test_an_emptied_program_can_be_brought_back(user):
    user.upload("map.png", saved(painted_map(), "PNG"))
    user.expect_text("Playable, at difficulty")
    user.editor.press("Control+a")
    user.editor.press("Delete")
    user.page.wait_for_url(lambda url: "code=" not in url)
    user.editor.press("Control+z")
    expect(user.editor).to_contain_text("level.route")
