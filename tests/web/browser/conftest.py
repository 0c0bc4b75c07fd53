import re

import pytest
from playwright.sync_api import expect

from leafdx.projects.background_training import BackgroundTrainer
from scripts.browser import CHROMIUM_PATH, launch_chromium
from tests.web.browser.session import VIEWPORTS, BrowserSession


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM_PATH is None:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=60_000)
    with launch_chromium() as chromium:
        yield chromium


@pytest.fixture
def session(request, browser, tmp_path, photo_model):
    """Fail the test on a script error, a CSP violation or a request to another origin."""
    with browser.new_context(**VIEWPORTS[getattr(request, "param", "desktop")]) as context:
        errors = []
        context.on("weberror", lambda event: errors.append(event.error))
        context.on(
            "console", lambda line: "Content Security Policy" in line.text and errors.append(line.text)
        )
        session = BrowserSession(context.new_page(), tmp_path / "projects", photo_model)
        allowed_url_pattern = re.compile(rf"data:|(blob:)?http://(127\.0\.0\.1|localhost):{session.port}/")
        context.on(
            "request", lambda request: allowed_url_pattern.match(request.url) or errors.append(request.url)
        )
        with session.server:
            yield session
            for page in context.pages:
                page.close()
    assert errors == []


@pytest.fixture
def without_training(monkeypatch):
    """Save the time of fitting models in a test that uses none."""
    monkeypatch.setattr(BackgroundTrainer, "_fit_model", lambda *_: None)
