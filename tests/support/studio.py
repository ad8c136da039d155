"""The studio in real Chromium, and the checks that every state of it must pass."""

import contextlib
import io
import re
import zipfile

from playwright.sync_api import expect

from tests.support.services import ROOT
from towerforge.levels import parse_program

AXE = (ROOT / "node_modules/axe-core/axe.min.js").read_text()
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 700}
MARKUP = "<img src=x onerror=alert(1)>"

expect.set_options(timeout=120_000)


def pixels_of(element, fractions):
    element.scroll_into_view_if_needed()
    box = element.bounding_box()
    return [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in fractions]


class StudioUser:
    """One user's browser. `check_layout` saves its screenshots in `folder`."""

    def __init__(self, browser, address, folder, token=None, touch=False):
        self.address, self.folder, self.problems = address, folder, []
        self.context = browser.new_context(viewport=PHONE if touch else DESKTOP, has_touch=touch)
        self.context.set_default_timeout(120_000)
        self.page = page = self.context.new_page()
        self.editor = page.get_by_role("textbox", name="Program")
        page.on("pageerror", self.problems.append)
        page.on("dialog", lambda dialog: (self.problems.append(dialog), dialog.dismiss()))
        page.on(
            "console",
            lambda message: "Content Security" in message.text and self.problems.append(message.text),
        )
        own = re.compile(rf"{re.escape(address)}/|data:|blob:")
        page.on("request", lambda request: own.match(request.url) or self.problems.append(request.url))
        if token:
            page.goto(address)
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            self.expect_text("Build a level")

    def go(self, place):
        self.page.goto(f"{self.address}/#/{place}")

    def button(self, name):
        return self.page.get_by_role("button", name=name)

    def expect_text(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def download(self, button):
        with self.page.expect_download() as started:
            self.button(button).click()
        return started.value.suggested_filename, started.value.path().read_bytes()

    def download_files(self, button):
        """By name, whether they come alone or in an archive."""
        self.button("Download").click()
        name, content = self.download(button)
        if not name.endswith(".zip"):
            return {name: content}
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    def download_level(self):
        return parse_program(next(iter(self.download_files("The source").values())).decode())

    def upload(self, name, content):
        self.upload_all({name: content})

    def upload_all(self, files):
        chosen = [
            {"name": name, "mimeType": "application/octet-stream", "buffer": files[name]} for name in files
        ]
        self.page.locator("input[type=file]").set_input_files(chosen)

    def drag(self, over, points):
        """With the mouse, through fractions of the element `over`. One point is a click."""
        first, *rest = pixels_of(over, points)
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for point in rest:
            self.page.mouse.move(*point)
        self.page.mouse.up()

    def swipe(self, over, points):
        """As `drag`, with a finger."""
        session = self.context.new_cdp_session(self.page)
        for number, (x, y) in enumerate(pixels_of(over, points)):
            touch = {"type": "touchMove" if number else "touchStart", "touchPoints": [{"x": x, "y": y}]}
            session.send("Input.dispatchTouchEvent", touch)
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def check_layout(self, state):
        """Checks accessibility, and that the page fits a phone and a desktop."""
        page = self.page
        page.evaluate(f"() => {{ if (!window.axe) {{ {AXE} }} }}")
        for device, size in {"phone": PHONE, "desktop": DESKTOP}.items():
            page.set_viewport_size(size)
            page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
            page.screenshot(path=self.folder / f"{state}-{device}.png", full_page=True)
            assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], (state, device)
        found = page.evaluate("axe.run({ iframes: false, resultTypes: ['violations'] })")["violations"]
        assert [(each["id"], each["nodes"][0]["html"]) for each in found] == [], state
        assert page.locator("img[src=x]").count() == 0

    @contextlib.contextmanager
    def delayed(self, route):
        """The gateway's answers to `route` wait, so that the page shows that it is loading."""
        held = []
        self.page.route(pattern := f"**/{route}*", lambda request: held.append(request))
        yield
        for request in held:
            request.continue_()
        self.page.unroute(pattern)

    @contextlib.contextmanager
    def offline(self):
        self.page.route("**/studio/api/**", lambda request: request.abort())
        yield
        self.page.unroute("**/studio/api/**")
