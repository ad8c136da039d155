"""A browser for the studio. Pictures of every state are left in pytest's temporary folder."""

import pytest
from playwright.sync_api import sync_playwright

from benchmarks.plain_browser import launch_options
from tests.support.gateway import TOKEN
from tests.support.studio import StudioUser


@pytest.fixture(scope="package")
def browser(services):
    backend = services.client.render(["new Level()"], size=16)[0].backend.partition(":")[0]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(**launch_options(backend))


@pytest.fixture
def visit(services, browser, http):
    # A level whose name an earlier test has taken would get a number.
    for level in http.get("/studio/api/levels").json():
        http.post("/studio/api/levels/delete", json={"id": level["id"]}).raise_for_status()
    users = []

    def visit(token=TOKEN, touch=False):
        address = services.address_of("gateway")
        users.append(StudioUser(browser, address, services.folder / "pictures", token, touch))
        return users[-1]

    yield visit
    for user in users:
        user.context.close()
        assert user.problems == []


@pytest.fixture
def user(visit):
    """A user who is not shown a build's steps one by one."""
    user = visit()
    user.page.emulate_media(reduced_motion="reduce")
    return user
