"""The studio, as people use it. Pictures of every state are left in pytest's temporary folder."""

import csv
import html
import io
import itertools
import json
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.plain_browser import launch_options
from tests.support.services import ROOT, eventually, replica, settings_with
from tests.support.studio import MARKUP, Visitor
from towerforge import Client
from towerforge.levels import generate_level, level_from_json, parse_program, print_program
from towerforge.processes.stack import LocalStack
from towerforge.ratings import tables
from towerforge.ratings.store import RatingStore

TOKEN = "a-token-for-the-studio"
RIVER = (ROOT / "examples/river-crossing.js").read_text()
RUN, BRIEF = f"{MARKUP} &#%?", f"brief {MARKUP}"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    places = [f"trainer.runs_dir={folder / 'runs'}", f"data_dir={folder}"]
    settings = settings_with(f"security.token={TOKEN}", "renderer.cache_mb=64", *places)
    with (
        LocalStack(settings, settings.orchestrator.roles) as stack,
        Client(stack.address_of("reward"), token=TOKEN) as stack.client,
    ):
        stack.folder, stack.ratings = folder, RatingStore(folder)
        yield stack


@pytest.fixture(scope="module")
def browser(own):
    backend = own.client.render(["new Level()"], size=16)[0].backend.partition(":")[0]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(**launch_options(backend))


@pytest.fixture
def visit(own, browser):
    visitors = []

    def visit(token=TOKEN):
        visitors.append(Visitor(browser, own.address_of("gateway"), own.folder / "pictures", token))
        return visitors[-1]

    yield visit
    for visitor in visitors:
        visitor.context.close()
        assert visitor.troubles == []


def code_of(page):
    return page.get_by_role("textbox", name="Program")


def test_the_page_needs_no_token_and_all_else_does(own, visit):
    you = visit(token=None)
    you.go("stack")
    you.page.get_by_label("Token").fill("not-the-right-token")
    you.button("Open the studio").click()
    you.sees("That token was refused")
    you.inspect("sign-in")
    with httpx.Client(base_url=own.address_of("gateway"), trust_env=False) as http:
        assert http.get("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200
        assert http.get("/", headers={"Host": "elsewhere.test"}).status_code == 403
        assert http.get("/studio/api/ratings?kind=csv").status_code == 401
        assert http.get("/studio/files/app/%2e%2e/site.py").status_code == 404
        assert http.get("/studio/files/%2e%2e/api/ratings?kind=csv").status_code == 404


def test_from_a_sketch_to_a_level_to_a_game_to_downloads(visit):
    you = visit()
    page = you.page
    you.inspect("build-empty")
    page.get_by_label("Board").select_option("12x12")
    expect(page.locator("canvas")).to_have_attribute("width", "576")
    sheet = page.get_by_role("application", name="Sheet")
    sheet.focus()
    for key in [" ", *["ArrowRight"] * 6, *["ArrowDown"] * 6, *["ArrowRight"] * 5, " "]:
        page.keyboard.press(key)
    box = sheet.bounding_box()

    def point(x, z):
        return box["x"] + box["width"] * (x + 0.5) / 12, box["y"] + box["height"] * (z + 0.5) / 12

    you.button("Tower").click()
    page.mouse.click(*point(8, 6))
    you.button("Water").click()
    page.mouse.move(*point(1, 9))
    page.mouse.down()
    page.mouse.move(*point(3, 9), steps=4)
    page.mouse.up()
    you.button("Clear").click()
    you.button("Undo").click()
    page.reload()
    expect(you.button("Build it")).to_be_enabled()
    you.inspect("build-sketched")
    with you.holding("api/build"):
        you.button("Build it").click()
        you.sees("Reading the picture")
        you.inspect("build-reading")
    you.sees("The agent is editing")
    you.sees("Playable, at difficulty")
    expect(page.get_by_label("The agent's edits")).to_contain_text("Road × 18")
    you.inspect("build-orbit")

    canvas = page.get_by_role("application", name="The level")
    before = canvas.screenshot()
    canvas.press("ArrowLeft")
    canvas.blur()
    eventually(lambda: canvas.screenshot() != before)

    you.button("Play").click()
    game = page.frame_locator("iframe")
    expect(game.locator("#lives")).to_have_text("20")
    you.inspect("build-play")
    game.locator("#start").click()
    frame = page.frames[1]
    eventually(lambda: frame.evaluate("towerforge.state().phase") != "break")
    reach = "() => {{ try {{ return {} }} catch (error) {{ return error.name }} }}"
    tried = [
        frame.evaluate(reach.format(code))
        for code in ("origin", "sessionStorage.token", "parent.document.title")
    ]
    assert tried == ["null", "SecurityError", "SecurityError"]

    you.button("Download").click()
    you.inspect("build-download")
    name, program = you.download("Program")
    level = parse_program(program.decode())
    assert name == "sketch.js"
    assert level.cells_of("~") == {(1, 9), (2, 9), (3, 9)} and (8, 6) in [o.cell for o in level.objects]
    assert level_from_json(you.download("Data")[1].decode()) == level
    assert you.download("One page that plays")[1].startswith(b"<!doctype html>")
    assert you.download("3D model")[1].startswith(b"glTF")
    name, packed = you.download("Tiled map")
    assert (name, len(zipfile.ZipFile(io.BytesIO(packed)).namelist())) == ("sketch.tmj.zip", 2)

    # All of it is in the address, for this browser and for another.
    page.reload()
    you.sees("Read as a sketch")
    friend = visit()
    friend.page.goto(page.url)
    assert friend.download("Program")[1] == program


@pytest.mark.slow
def test_editing_shows_errors_at_their_line_and_what_each_statement_is_worth(own, visit):
    you = visit()
    page = you.page
    you.upload(f"{MARKUP}.png", b"no picture")
    you.sees(f"“{MARKUP}.png”: not a picture")
    you.inspect("build-refused")
    you.upload(f"{MARKUP}.png", own.client.render([RIVER], size=384)[0].png())
    you.sees("Playable, at difficulty")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)

    code_of(page).press("Control+End")
    page.keyboard.insert_text(f"level.prop({MARKUP!r}, [0, 0]);")
    you.sees(re.compile(rf"Line \d+: unknown prop .{re.escape(MARKUP)}"))
    expect(page.locator(".cm-lintRange-error").first).to_contain_text("level")
    you.inspect("build-error")
    page.keyboard.press("Shift+Home")
    page.keyboard.insert_text("level.water([0, 10], [3, 11]);")
    you.button("Score").click()
    expect(page.locator(".effects button:has(.hurts)")).to_contain_text(["level.water([0, 10], [3, 11]);"])
    expect(page.locator(".effects button:has(.helps)").first).to_contain_text(
        re.compile("palette|camera|road|water")
    )
    expect(page.locator(".gains .hurts")).to_have_count(1)
    you.inspect("build-score")

    # Any other program is run by a renderer, and only its picture comes back.
    you.button("Orbit").click()
    code_of(page).press("Control+a")
    page.keyboard.insert_text("window.ran = 1; scene.add(new THREE.Mesh(new THREE.TorusKnotGeometry()));")
    expect(page.get_by_alt_text("What the program draws")).to_be_visible()
    assert page.evaluate("window.ran") is None
    you.button("Play").click()
    you.sees("This is a snippet, not a level")
    you.inspect("build-unplayable")

    you.go("build?code=damaged")
    you.sees("cut off or damaged")
    you.go("build")
    you.upload("mine.js", RIVER.encode("utf-16"))
    you.sees("A river from the far edge")
    code_of(page).press("Control+Home")
    opened = page.url
    page.keyboard.insert_text("// Mine.\n")
    page.wait_for_url(lambda url: url != opened)
    page.goto(opened)
    expect(code_of(page)).not_to_contain_text("Mine.")
    page.go_back()
    expect(code_of(page)).to_contain_text("Mine.")
    you.go("nowhere")
    you.sees("There is no such page")
    you.inspect("not-found")


def start_run(you, name, *settings):
    you.go("runs")
    you.page.get_by_label("Name").fill(name)
    you.page.get_by_label("Further settings").fill("\n".join(settings))
    you.button("Start the run").click()


@pytest.mark.slow
def test_from_starting_a_run_to_rating_its_episodes(own, visit):
    you = visit()
    page = you.page
    you.go("rate")
    you.sees("Nothing to rate yet")
    you.button("Calibrate").click()
    you.sees("Too few ratings")
    you.inspect("rate-empty")
    with you.holding("api/runs"):
        you.go("runs")
        you.sees("Asking the trainer")
        you.inspect("runs-loading")
    start_run(you, RUN, "training.rl.steps=many")
    you.sees("training.rl.steps must be")
    you.inspect("runs-empty")

    start_run(you, RUN, "training.rl.steps=100000")
    expect(page.get_by_role("img", name="Reward by step")).to_be_visible()
    page.get_by_label("Reward preset").select_option("fast")
    eventually(
        lambda: json.loads((own.folder / "runs" / RUN / "curves.json").read_text())["preset"] == "fast"
    )
    expect(page.locator(".episodes img").nth(11)).to_be_visible()
    you.inspect("runs-running")
    you.button("Stop").click()
    expect(you.button("Resume")).to_be_visible()

    start_run(you, BRIEF, "training.rl.steps=4")
    report = you.download("Download the report")[1].decode()
    assert html.escape(MARKUP) in report and MARKUP not in report
    page.get_by_label("Compare with").select_option(RUN)
    you.button("Failed").click()
    page.get_by_role("slider").first.press("Home")
    page.reload()
    expect(page.get_by_alt_text("Untrained: the agent's work")).to_be_visible()
    expect(page.locator(".episodes img").nth(23)).to_be_visible()
    you.inspect("runs-two")

    page.get_by_role("link", name="Rate its episodes").click()
    ready = page.locator(".ballot[aria-busy=false]")
    expect(ready).to_be_visible()
    you.inspect("rate-pair")
    page.keyboard.press("n")
    page.keyboard.type(f"={MARKUP}\n")
    page.keyboard.press("ArrowLeft")
    you.sees("1 rating of yours")
    expect(ready).to_be_visible()
    second = page.locator(".candidates img").last.get_attribute("src")
    you.button("B is better").dblclick(delay=300)
    you.sees("2 ratings of yours")
    page.reload()
    expect(you.button("Undo the last")).to_have_attribute("aria-disabled", "false")
    page.keyboard.press("u")
    you.sees("1 rating of yours")
    expect(page.locator(".candidates img").last).to_have_attribute("src", second)
    you.button("Stars").click()
    expect(you.button("4 stars")).to_have_attribute("aria-disabled", "false")
    you.inspect("rate-stars")
    page.keyboard.press("4")
    you.sees("2 ratings of yours")

    # The gateway stores this one, and its answer is lost.
    expect(ready).to_be_visible()
    page.route("**/api/ratings", lambda request: (request.fetch(), request.abort()), times=1)
    page.keyboard.press("2")
    you.sees("Your rating is not saved yet")
    you.inspect("rate-unsaved")
    page.reload()
    you.sees("3 ratings of yours")
    expect(ready).to_be_visible()
    given = [(each.run, each.choice, each.stars, each.note) for each in own.ratings.all()]
    assert given == [(BRIEF, "first", None, f"={MARKUP}"), (BRIEF, None, 4, ""), (BRIEF, None, 2, "")]

    _, table = you.download("Export CSV")
    assert next(csv.DictReader(io.StringIO(table.decode("utf-8-sig"))))["note"] == f"'={MARKUP}"
    assert tables.read(table) == tables.read(you.download("Export JSON Lines")[1]) == own.ratings.all()
    you.upload("again.csv", table)
    you.sees("Imported 0 ratings, and already had 3")


def test_calibrating_leads_to_a_run_with_the_preset(own, visit):
    levels = [print_program(generate_level(seed, (6, 6))) for seed in range(34)]
    rows = [{"target": a, "first": a, "second": b, "choice": "first"} for a, b in itertools.pairwise(levels)]
    you = visit()
    you.go("rate")
    you.sees("All ratings")
    you.upload("mine.jsonl", "\n".join(map(json.dumps, rows)).encode())
    you.sees("Imported 33 ratings")
    you.button("Calibrate").click()
    you.sees("Saved as calibrated-1")
    you.inspect("rate-calibrated")
    you.page.get_by_role("link", name="Start a run with it").click()
    expect(you.page.get_by_label("Reward preset")).to_have_value("calibrated-1")


def test_no_rating_is_lost_or_doubled_by_two_raters_and_kills(own, visit):
    before, acknowledged, over = own.ratings.count(), [], False
    address, headers = own.address_of("gateway"), {"Authorization": f"Bearer {TOKEN}"}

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
                psutil.Process(replica(own, role).pid).kill()
        finally:
            over = True
        for rater in raters:
            rater.result()
    assert sorted(each.id for each in own.ratings.all()[before:]) == sorted(acknowledged)

    you = visit()
    you.go("stack")
    expect(you.page.get_by_role("row", name="gateway")).to_contain_text(re.compile(r"Serving.*2$"))
    you.sees("5 of 5")
    you.inspect("stack")
    with you.cut_off():
        you.sees("The gateway does not answer")
        you.inspect("stack-cut-off")
    expect(you.page.get_by_role("alert")).to_have_count(0)
