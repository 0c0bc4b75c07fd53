"""A static server, and the phone app in Chromium at phone size, for the tests and the benchmark."""

import csv
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, expect, sync_playwright

from scripts.browser import CHROMIUM_FLAGS, CHROMIUM_PATH

TIMEOUT_MS = 120_000
_PHONE_OPTIONS: dict[str, Any] = {
    "viewport": {"width": 390, "height": 780},
    "is_mobile": True,
    "has_touch": True,
}


class StaticHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing."""


@contextmanager
def serve_directory(
    directory: Path, port: int = 0, handler_class: type[StaticHandler] = StaticHandler
) -> Iterator[int]:
    """Serve ``directory`` on 127.0.0.1, and yield the port."""
    with ThreadingHTTPServer(("127.0.0.1", port), partial(handler_class, directory=str(directory))) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


class PhonePage:
    """The user's actions in the app's English pages."""

    def __init__(self, page: Page) -> None:
        self.page = page

    def open_app(self, url: str) -> None:
        self.page.goto(url)
        expect(self.page.locator(".offline-status")).to_have_text("Works offline", timeout=TIMEOUT_MS)

    def open_tab(self, name: str) -> None:
        self.page.get_by_role("navigation").get_by_role("link", name=name).click()
        expect(self.page.locator("nav [aria-current]")).to_have_text(name)

    def click_button(self, name: str) -> None:
        dialogs = self.page.get_by_role("dialog")
        (dialogs if dialogs.count() else self.page).get_by_role("button", name=name).click()

    def choose_photos(self, paths: Sequence[Path], button: str = "Gallery") -> None:
        with self.page.expect_file_chooser() as chooser:
            self.click_button(button)
        chooser.value.set_files(paths)

    def wait_for_results(self, total_count: int) -> None:
        """On the list of results, wait until it has ``total_count`` photos and each has a result."""
        heading = f"{total_count} photo{'s' * (total_count != 1)}"
        self.page.get_by_role("heading", name=heading, exact=True).wait_for(timeout=TIMEOUT_MS)
        self.page.locator(".progress").wait_for(state="hidden", timeout=TIMEOUT_MS)

    def download_export(self, button: str, directory: Path) -> Path:
        self.open_tab("Export")
        with self.page.expect_download() as download:
            self.click_button(button)
        download.value.save_as(path := directory / download.value.suggested_filename)
        return path

    def read_results(self, directory: Path) -> list[dict[str, str]]:
        """Return the rows of the exported CSV file, oldest first."""
        with self.download_export("CSV", directory).open(encoding="utf-8-sig", newline="") as stream:
            return list(csv.DictReader(stream))


@contextmanager
def launch_phone(profile_directory: Path, flags: Sequence[str] = (), **options: Any) -> Iterator[PhonePage]:
    """Start a browser whose storage persists in ``profile_directory``. ``options`` are Playwright's."""
    options = _PHONE_OPTIONS | options
    with sync_playwright() as playwright:
        launch = playwright.chromium.launch_persistent_context
        arguments = [*CHROMIUM_FLAGS, *flags]
        with launch(profile_directory, executable_path=CHROMIUM_PATH, args=arguments, **options) as context:
            yield PhonePage(context.pages[0])
