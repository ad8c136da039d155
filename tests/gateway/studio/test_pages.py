"""Signing in to the studio, and its pages Runs, Rate and Stack."""

import csv
import html
import io
import itertools
import json
import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from playwright.sync_api import expect

from tests.support.gateway import BRIEF_RUN, TOKEN
from tests.support.services import ROOT, eventually, replica
from tests.support.studio import MARKUP
from towerforge.feedback import tables
from towerforge.levels import generate_level, print_program

RIVER = (ROOT / "examples/river-crossing.js").read_text()
RUN, BRIEF = f"{MARKUP} &#%?", f"brief {MARKUP}"


def test_the_page_needs_no_token_and_all_else_does(services, visit):
    user = visit(token=None)
    user.go("stack")
    user.page.get_by_label("Token").fill("not-the-right-token")
    user.button("Open the studio").click()
    user.expect_text("That token was refused")
    user.check_layout("sign-in")
    with httpx.Client(base_url=services.address_of("gateway"), trust_env=False) as http:
        assert http.get("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200
        assert http.get("/", headers={"Host": "elsewhere.test"}).status_code == 403
        assert http.get("/studio/api/ratings?kind=csv").status_code == 401
        assert http.get("/studio/files/app/%2e%2e/static_files.py").status_code == 404
        assert http.get("/studio/files/%2e%2e/api/ratings?kind=csv").status_code == 404


@pytest.mark.parametrize("open_before", [False, True])
def test_a_link_signs_in_and_leaves_no_token_in_any_address(services, visit, open_before):
    user, sent = visit(token=None), []
    user.page.on("request", lambda request: sent.append(request.url + request.headers.get("referer", "")))
    if open_before:
        user.go("build")
        user.expect_text("This stack has a token")
    with user.page.expect_response(lambda reply: reply.url.endswith("/check-token") and reply.ok):
        user.page.goto(f"{user.address}/#token={TOKEN}")
    user.expect_text("Build a level")
    assert TOKEN not in f"{sent}{user.page.evaluate('navigation.entries().map((entry) => entry.url)')}"


def start_run(user, name, *settings):
    user.go("runs")
    user.page.get_by_label("Name").fill(name)
    user.page.get_by_label("Further settings").fill("\n".join(settings))
    user.button("Start the run").click()


@pytest.mark.slow
def test_from_starting_a_run_to_rating_its_episodes(services, visit):
    user = visit()
    page = user.page
    user.go("rate")
    user.expect_text("Nothing to rate yet")
    user.button("Calibrate").click()
    user.expect_text("Too few ratings")
    user.check_layout("rate-empty")
    with user.delayed("api/runs"):
        user.go("runs")
        user.expect_text("Asking the trainer")
        user.check_layout("runs-loading")
    start_run(user, RUN, "training.rl.steps=many")
    user.expect_text("training.rl.steps must be")
    user.check_layout("runs-empty")

    start_run(user, RUN, "training.rl.steps=100000")
    expect(page.get_by_role("img", name="Reward by step")).to_be_visible()
    page.get_by_label("Reward preset").select_option("fast")
    eventually(
        lambda: json.loads((services.folder / "runs" / RUN / "curves.json").read_text())["preset"] == "fast"
    )
    expect(page.locator(".episodes img").nth(11)).to_be_visible()
    user.check_layout("runs-running")
    user.button("Stop").click()
    expect(user.button("Resume")).to_be_visible()

    start_run(user, BRIEF, "training.rl.steps=4")
    report = user.download("Download the report")[1].decode()
    assert html.escape(MARKUP) in report and MARKUP not in report
    page.get_by_label("Compare with").select_option(RUN)
    user.button("Failed").click()
    page.get_by_role("slider").first.press("Home")
    page.reload()
    expect(page.get_by_alt_text("At the start: the agent's work")).to_be_visible()
    expect(page.locator(".episodes img").nth(23)).to_be_visible()
    user.check_layout("runs-two")

    page.get_by_role("link", name="Rate its episodes").click()
    ready = page.locator(".question-form[aria-busy=false]")
    expect(ready).to_be_visible()
    user.check_layout("rate-pair")
    page.keyboard.press("n")
    page.keyboard.type(f"={MARKUP}\n")
    page.keyboard.press("ArrowLeft")
    user.expect_text("1 rating of yours")
    expect(ready).to_be_visible()
    second = page.locator(".candidates img").last.get_attribute("src")
    user.button("B is better").dblclick(delay=300)
    user.expect_text("2 ratings of yours")
    page.reload()
    expect(user.button("Undo the last")).to_have_attribute("aria-disabled", "false")
    page.keyboard.press("u")
    user.expect_text("1 rating of yours")
    expect(page.locator(".candidates img").last).to_have_attribute("src", second)
    user.button("Stars").click()
    expect(user.button("4 stars")).to_have_attribute("aria-disabled", "false")
    user.check_layout("rate-stars")
    page.keyboard.press("4")
    user.expect_text("2 ratings of yours")

    # The gateway stores this one, and its answer is lost.
    expect(ready).to_be_visible()
    page.route("**/api/ratings", lambda request: (request.fetch(), request.abort()), times=1)
    page.keyboard.press("2")
    user.expect_text("Your rating is not saved yet")
    user.check_layout("rate-unsaved")
    page.reload()
    user.expect_text("3 ratings of yours")
    expect(ready).to_be_visible()
    given = [(each.run, each.choice, each.stars, each.note) for each in services.ratings.all()]
    assert given == [(BRIEF, "first", None, f"={MARKUP}"), (BRIEF, None, 4, ""), (BRIEF, None, 2, "")]

    _, table = user.download("Export CSV")
    assert next(csv.DictReader(io.StringIO(table.decode("utf-8-sig"))))["note"] == f"'={MARKUP}"
    assert tables.read(table) == tables.read(user.download("Export JSON Lines")[1]) == services.ratings.all()
    user.upload("again.csv", table)
    user.expect_text("Imported 0 ratings, and already had 3")


def test_a_run_that_is_started_here_can_be_rated(services, user):
    start_run(user, "short", *BRIEF_RUN)
    expect(user.button("Download the report")).to_be_visible()
    expect(user.page.get_by_role("img", name="Reward by step")).to_be_visible()
    user.page.get_by_role("link", name="Rate its episodes").click()
    user.button("Stars").click()
    expect(user.button("4 stars")).to_have_attribute("aria-disabled", "false")
    user.page.keyboard.press("4")
    user.expect_text("1 rating of yours")
    assert [(each.run, each.stars) for each in services.ratings.all()[-1:]] == [("short", 4)]


@pytest.mark.slow
def test_calibrating_leads_to_a_run_with_the_preset(services, visit):
    levels = [print_program(generate_level(seed, (6, 6))) for seed in range(34)]
    rows = [{"target": a, "first": a, "second": b, "choice": "first"} for a, b in itertools.pairwise(levels)]
    user = visit()
    user.go("rate")
    user.expect_text("All ratings")
    user.upload("mine.jsonl", "\n".join(map(json.dumps, rows)).encode())
    user.expect_text("Imported 33 ratings")
    user.button("Calibrate").click()
    user.expect_text("Saved as calibrated-1")
    user.page.reload()
    user.expect_text(re.compile(r"Agreement with \d+ held-out ratings"))
    user.check_layout("rate-calibrated")
    user.page.get_by_role("link", name="Start a run with it").click()
    expect(user.page.get_by_label("Reward preset")).to_have_value("calibrated-1")


@pytest.mark.slow
def test_no_rating_is_lost_or_doubled_by_two_raters_and_kills(services, visit):
    before, acknowledged, over = services.ratings.count(), [], False
    address, headers = services.address_of("gateway"), {"Authorization": f"Bearer {TOKEN}"}

    def rate(rater):
        with httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=20) as http:

            def sent(rating):
                try:
                    return http.post("/studio/api/ratings", json=rating).is_success
                except httpx.TransportError:
                    return False

            for number in range(100_000):
                rating = {"id": f"{rater}-{number}", "rater": rater, "first": RIVER, "stars": 3}
                for _ in range(2):
                    eventually(lambda rating=rating: sent(rating))
                acknowledged.append(rating["id"])
                if over:
                    return

    with ThreadPoolExecutor() as pool:
        raters = [pool.submit(rate, name) for name in ("one", "other")]
        try:
            for role in ("redis", "gateway", "gateway"):
                goal = len(acknowledged) + 20
                eventually(lambda goal=goal: len(acknowledged) > goal)
                psutil.Process(replica(services, role).pid).kill()
        finally:
            over = True
        for rater in raters:
            rater.result()
    assert sorted(each.id for each in services.ratings.all()[before:]) == sorted(acknowledged)

    user = visit()
    user.go("stack")
    expect(user.page.get_by_role("row", name="gateway")).to_contain_text(re.compile(r"Serving.*2$"))
    user.expect_text("5 of 5")
    user.check_layout("stack")
    with user.offline():
        user.expect_text("The gateway does not answer")
        user.check_layout("stack-cut-off")
    expect(user.page.get_by_role("alert")).to_have_count(0)
