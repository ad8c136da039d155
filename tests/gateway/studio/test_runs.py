"""The page Runs says what a run was rewarded by and measured on, and what it does not know."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from tests.support.gateway import BRIEF_RUN
from tests.support.services import ROOT, eventually

QUICK = [*BRIEF_RUN, "training.rl.batch_size=2", "training.evaluation.validation_levels=0"]
SETUP = "Preset: {} Held-out set: {} problems"


@pytest.fixture
def runs(services, http):
    """The folder of runs. Those that a test adds are gone afterwards."""
    folder = services.folder / "runs"
    before = set(folder.glob("*"))
    yield folder
    for added in set(folder.glob("*")) - before:
        http.post(f"/v1/runs/{added.name}/stop")
        shutil.rmtree(added)


def start(http, name, *settings):
    return http.post("/v1/runs", json={"name": name, "settings": settings}).raise_for_status().json()


def wait_for(http, name, state):
    eventually(lambda: http.get(f"/v1/runs/{name}").json()["state"] == state)


def charts(user, title):
    return user.page.locator(".chart").filter(has=user.page.get_by_role("img", name=f"{title} by step"))


def test_released_runs_show_their_setup_and_share_no_axis(user, runs):
    for name, sample in {"old": "copier", "twin": "copier", "designer": "designer"}.items():
        shutil.copytree(ROOT / "tests/released/0.1" / sample, runs / name)
    user.go("runs?run=old&beside=twin")
    expect(user.page.locator(".run-setup")).to_have_text([SETUP.format("the service's own", 2)] * 2)
    expect(charts(user, "Reward")).to_contain_text(["old: weights not recorded", "twin: weights not"])
    expect(charts(user, "Entropy")).to_have_count(1)
    user.page.get_by_label("Compare with").select_option("designer")
    expect(user.page.locator(".run-setup").last).to_have_text(SETUP.format("design", 2))
    expect(charts(user, "Entropy")).to_have_count(2)


def test_a_run_that_fails_before_its_first_step_shows_its_setup(http, user, runs):
    started = start(http, "unserved", *QUICK, "training.preset=missing")
    assert (started["preset"], started["held_out_levels"]) == ("missing", 2)
    wait_for(http, "unserved", "failed")
    user.go("runs?run=unserved")
    user.expect_text("This run has taken no step")
    expect(user.page.locator(".run-setup")).to_have_text(SETUP.format("missing", 2))
    user.check_layout("runs-failed")


def test_an_outage_gets_one_message_and_no_run_is_said_to_be_running(http, user, runs):
    page, badge = user.page, user.page.locator(".titled .badge")
    start(http, "endless", *QUICK, "training.rl.steps=100000", "training.model.policy=random")
    user.go("runs?run=endless")
    expect(page.get_by_role("heading", name="Episodes")).to_be_visible()
    expect(badge).to_have_text("Running")
    with user.offline():
        with page.expect_event("requestfailed", lambda request: "/episodes" in request.url):
            expect(badge).to_have_text("Unknown")
        user.check_layout("runs-cut-off")
        expect(page.get_by_role("alert")).to_have_count(1)
        expect(page.locator(".badge.running, progress")).to_have_count(0)
    expect(badge).to_have_text("Running")
    expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.slow
def test_a_change_of_preset_is_marked_and_only_equal_rewards_share_a_chart(http, user, runs):
    page, setup = user.page, user.page.locator(".run-setup")
    for name, *settings in [
        ("changed", "training.rl.steps=3"),
        ("changed", "training.rl.steps=6", "training.preset=fast"),
        ("fast", "training.rl.steps=4", "training.preset=fast"),
        ("larger", "training.preset=fast", "training.evaluation.levels=3"),
    ]:
        start(http, name, *QUICK, *settings)
        wait_for(http, name, "finished")
    user.go("runs?run=changed&beside=fast")
    expect(setup).to_have_text([SETUP.format("fast", 2)] * 2)
    user.expect_text("From step 7, preset fast in the run changed")
    expect(charts(user, "Reward").locator("p")).to_have_text(
        ["changed: the service's own preset", "preset fast"]
    )
    expect(charts(user, "Unseen levels exactly right")).to_have_count(1)
    user.check_layout("runs-changed")
    page.get_by_label("Compare with").select_option("larger")
    expect(setup.last).to_have_text(SETUP.format("fast", 3))
    expect(charts(user, "Unseen levels exactly right")).to_have_count(2)
    expect(charts(user, "Reward")).to_have_count(3)

    start(http, "fast", "training.rl.steps=100000")
    user.go("runs?run=fast")
    page.get_by_label("Reward preset").select_option("code")
    expect(charts(user, "Reward").locator("p")).to_have_text(["preset fast", "preset code"])
    user.button("Stop").click()
    expect(user.button("Resume")).to_be_visible()
    expect(setup).to_have_text(SETUP.format("code", 2))

    assert json.loads((runs / "changed/summary.json").read_text())["preset"] == "fast"
    page.goto("about:blank")
    page.set_content((runs / "changed/report.html").read_text())
    user.expect_text("the service's own preset, then preset fast from RL step 3. Held-out set: 2 problems")
    user.expect_text("Mean reward of sampled episodes: preset fast, from step 3")
    expect(page.get_by_role("img", name="Entropy").locator(".change")).to_have_count(1)
    page.screenshot(path=user.folder / "report-desktop.png", full_page=True)
    page.set_viewport_size({"width": 375, "height": 700})
    page.screenshot(path=user.folder / "report-phone.png", full_page=True)
