"""A Chromium page with its own server, and the actions that the tests share."""

import copy
import csv
from contextlib import ExitStack

import httpx
import pytest
from playwright.sync_api import expect

from leafdx.web.security import AccessPolicy
from scripts.browser import serve_in_thread
from tests.web.api_client import ProjectClient

VIEWPORTS = {
    "phone": {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True},
    "desktop": {"viewport": {"width": 1280, "height": 800}},
}
parametrize_viewports = pytest.mark.parametrize("session", VIEWPORTS, indirect=True)


class BrowserSession:
    """A browser page with its own server."""

    def __init__(self, page, projects_directory, model):
        self.page, self.projects_directory, self.model = page, projects_directory, model
        self.server, self.port, self.access = ExitStack(), 0, AccessPolicy()
        self.start_server()

    def add_person(self):
        """Return a session with another page of the same server, opened at this page's URL."""
        other = copy.copy(self)
        other.page = self.page.context.new_page()
        other.page.goto(self.page.url)
        return other

    def create_api_project(self, kind="photos"):
        client = httpx.Client(base_url=f"http://127.0.0.1:{self.port}", timeout=120, trust_env=False)
        return ProjectClient(self.server.enter_context(client), kind)

    def start_server(self):
        self.port = self.server.enter_context(
            serve_in_thread(self.projects_directory, self.model, self.port, self.access)
        )

    def restart_server(self):
        url = self.page.url
        self.page.goto("about:blank")
        self.server.close()
        self.start_server()
        self.page.goto(url)

    def open_path(self, path=""):
        self.page.goto(f"http://127.0.0.1:{self.port}/{path}")

    def click_button(self, name):
        dialogs = self.page.get_by_role("dialog")
        (dialogs.last if dialogs.count() else self.page).get_by_role("button", name=name, exact=True).click()

    def choose_files(self, button, files):
        with self.page.expect_file_chooser() as chooser:
            self.click_button(button)
        chooser.value.set_files(files)

    def drop_files(self, selector, paths):
        """Simulate dragging files or directories from the desktop."""
        self.page.locator(selector).scroll_into_view_if_needed()
        box, cdp_session = (
            self.page.locator(selector).bounding_box(),
            self.page.context.new_cdp_session(self.page),
        )
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            cdp_session.send(
                "Input.dispatchDragEvent", {"type": step, "x": box["x"] + 9, "y": box["y"] + 9, "data": data}
            )

    def download_file(self, button):
        with self.page.expect_download() as download_info:
            self.click_button(button)
        path = self.projects_directory.parent / download_info.value.suggested_filename
        download_info.value.save_as(path)
        return path

    def download_result_rows(self):
        return list(
            csv.DictReader(self.download_file("Download results as CSV").read_text("utf-8-sig").splitlines())
        )

    def select_tab(self, name):
        link = self.page.get_by_role("navigation", name="Project").get_by_role("link", name=name)
        link.click()
        expect(link).to_have_attribute("aria-current", "page")

    def create_project(self, name, kind="Photos", task="Classes"):
        self.open_path()
        self.click_button("New project")
        self.page.get_by_role("textbox", name="Name").fill(name)
        self.page.get_by_role("radio", name=kind).check()
        self.page.get_by_role("radio", name=task).check()
        self.click_button("Create project")
        expect(self.page.get_by_role("heading", level=1)).to_have_text(name)

    def submit_dialog(self, button):
        self.click_button(button)
        expect(self.page.get_by_role("dialog")).to_have_count(0)

    def expect_text(self, text):
        expect(self.page.locator("main").get_by_text(text).locator("visible=true").first).to_be_visible()
        assert (
            self.page.evaluate("() => document.documentElement.scrollWidth")
            <= self.page.viewport_size["width"]
        )
