"""An in-process web server and a headless Chromium, for the screenshot script and the tests."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from leafdx.projects.repository import ProjectRepository
from leafdx.training.trained_model import TrainedModel
from leafdx.web.app import create_app
from leafdx.web.security import AccessPolicy
from leafdx.web.server import bind_socket, create_server

CHROMIUM_PATH = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
_DISABLED_FEATURES = ("background-networking", "component-update", "sync", "quic", "gpu")
CHROMIUM_FLAGS = ["--no-first-run", *(f"--disable-{feature}" for feature in _DISABLED_FEATURES)]


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=CHROMIUM_FLAGS)


@contextmanager
def serve_in_thread(
    projects_directory: Path, model: TrainedModel, port: int = 0, access: AccessPolicy | None = None
) -> Iterator[int]:
    """Serve on 127.0.0.1, and yield the port."""
    with bind_socket("127.0.0.1", port) as listener:
        server = create_server(
            create_app(ProjectRepository(projects_directory), model, access or AccessPolicy())
        )
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()
