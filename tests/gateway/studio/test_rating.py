"""The page Rate: its notes, keys, corrections and calibrations."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.support.services import ROOT
from towerforge.feedback import tables
from towerforge.feedback.calibration import Calibration
from towerforge.settings.presets import Presets
from towerforge.stores.run_status import EpisodeSample, EpisodeSamples


@pytest.fixture
def run(services):
    """One with two designs to rate. It and its ratings are gone afterwards."""
    sample = next((ROOT / "tests/released").rglob("run.json")).parent
    folder = shutil.copytree(sample, services.folder / "runs/noted")
    attempts = [(f"new Level({{ size: [6, 6] }}).hill([{x}, 1])", x / 10) for x in range(2)]
    episodes = [EpisodeSample(number=number, attempts=[attempt]) for number, attempt in enumerate(attempts)]
    (folder / EpisodeSamples.file).write_text(EpisodeSamples(exhibits=episodes).model_dump_json())
    yield folder.name
    shutil.rmtree(folder)
    for rating in services.ratings.all():
        if rating.run == folder.name:
            services.ratings.undo(rating.id)


def test_no_note_is_lost_and_an_import_corrects(services, user, run):
    page, note = user.page, user.page.get_by_placeholder("A note")
    ready = page.locator(".question-form[aria-busy=false]")
    user.go(f"rate?run={run}&mode=stars")
    expect(ready).to_be_visible()
    note.fill("first")
    with user.delayed("api/question"):
        user.button("1 star").click()
        user.expect_text("1 rating of yours")
        expect(note).to_have_value("")
        note.fill("typed while loading")
    expect(ready).to_be_visible()
    expect(note).to_have_value("typed while loading")

    user.button("Undo the last").click()
    expect(note).to_have_value("first")
    expect(ready).to_be_visible()
    user.button("2 stars").click()
    expect(note).to_have_value("typed while loading")
    expect(ready).to_be_visible()
    user.button("3 stars").click()
    user.expect_text("2 ratings of yours")
    given = [rating for rating in services.ratings.all() if rating.run == run]
    assert [(each.stars, each.note) for each in given] == [(2, "first"), (3, "typed while loading")]

    user.button("Undo the last").click()
    user.expect_text("1 rating of yours")
    page.reload()
    expect(note).to_have_value("typed while loading")

    given[0] = given[0].model_copy(update={"stars": 5})
    user.upload("edited.csv", tables.write(given, "csv"))
    user.expect_text("Imported 0 ratings, corrected 1, and restored 1.")
    assert services.ratings.all()[-2:] == given


def test_rating_keys_work_once_a_field_is_done_with(services, user, run):
    page, ready = user.page, user.page.locator(".question-form[aria-busy=false]")
    user.go(f"rate?run={run}&mode=stars")
    expect(ready).to_be_visible()
    fields = [page.get_by_label("Your name"), page.get_by_role("combobox", name="Run")]
    for field in [*fields, page.get_by_placeholder("A note")]:
        for key in ("Enter", "Escape"):
            field.press(key)
            expect(field).not_to_be_focused()
    with page.expect_response("**/api/question"):
        fields[0].fill("Ada")
        page.keyboard.press("Enter")
    expect(ready).to_be_visible()
    page.keyboard.press("4")
    user.expect_text("1 rating of yours")
    assert [(each.rater, each.stars) for each in services.ratings.all()[-1:]] == [("Ada", 4)]

    fields[1].press("ArrowUp")
    expect(fields[1]).not_to_have_value(run)
    expect(fields[1]).to_be_focused()


def test_earlier_calibrations_can_be_seen_again(services, user):
    presets = Presets(services.folder)
    names = [presets.save("weights-only", {"color": 1.5})]
    for name, count in (("earlier", 40), ("later", 50)):
        names.append(Calibration({"ssim": 2}, {"color": 1}, count, 0, 0.5, 0.75).save(presets, name))
    user.go("rate")
    expect(user.page.get_by_role("row", name="Agreement with 50 held-out")).to_contain_text("50%75%")
    user.page.get_by_label("Saved preset").select_option("earlier")
    user.page.reload()
    user.expect_text("Agreement with 40 held-out")
    user.check_layout("rate-earlier-calibration")
    user.page.get_by_label("Saved preset").select_option("weights-only")
    user.expect_text("no record of its agreement")
    expect(user.page.get_by_role("row", name="color")).to_contain_text("1.50")
    for name in names:
        presets.path(name).unlink()


def test_an_outage_gets_one_message(user, run):
    user.go(f"rate?run={run}&mode=stars")
    expect(user.page.locator(".question-form[aria-busy=false]")).to_be_visible()
    with user.offline():
        user.page.keyboard.press("3")
        user.expect_text("Your rating is not saved yet")
        for button in ("Calibrate", "Export CSV"):
            with user.page.expect_event("requestfailed"):
                user.button(button).click()
        user.check_layout("rate-cut-off")
        expect(user.page.get_by_role("alert")).to_have_count(1)
    user.button("Try again").click()
    user.expect_text("1 rating of yours")
    expect(user.page.get_by_role("alert")).to_have_count(0)
