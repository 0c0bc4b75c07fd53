"""The exported app, in Chromium at phone size."""

import json
import shutil
from datetime import datetime

import pytest
from PIL import ExifTags, Image
from playwright.sync_api import expect

import leafdx
from leafdx.inputs.phone_archive import read_phone_archive
from leafdx.photos.synthetic import write_synthetic_photos
from scripts.browser import CHROMIUM_PATH
from scripts.phone_browser import TIMEOUT_MS, StaticHandler, launch_phone, serve_directory
from tests.compatibility.snapshots import FIXTURE_DIRECTORY
from tests.per_leaf.scene_factories import draw_leaf_sheet

pytestmark = pytest.mark.skipif(not (CHROMIUM_PATH and shutil.which("npm")), reason="needs Chromium and npm")
SMALL_MODEL_PATH = FIXTURE_DIRECTORY / "photos-lgp-svm.leafdx"
FORMAT_1_PHOTOS = sorted(FIXTURE_DIRECTORY.glob("photos/*/*.jpg"))
POSITION = {"permissions": ["geolocation"], "geolocation": {"latitude": -1.25, "longitude": 36.75}}
FIELD = "=水田 №3"


@pytest.fixture
def small_app(tmp_path):
    leafdx.export(SMALL_MODEL_PATH, app=tmp_path / "app")
    return tmp_path / "app"


def wait_for_text(phone, text):
    phone.page.get_by_text(text).first.wait_for(timeout=TIMEOUT_MS)


def write_survey(directory):
    """Return 50 photos: every EXIF orientation, three of 12 megapixels, a large PNG and a large canopy."""
    paths = sorted(write_synthetic_photos(directory, 13, seed=5).glob("*/*"))[:50]
    transpositions = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}  # the inverse of each orientation
    for path, (orientation, transposition) in zip(paths[::7], transpositions.items(), strict=False):
        exif, size = Image.Exif(), (4000, 3000) if orientation in (3, 6, 8) else (400, 300)
        exif[ExifTags.Base.Orientation] = orientation
        Image.open(path).resize(size, Image.Resampling.BILINEAR).transpose(transposition).save(
            path, exif=exif
        )
    Image.open(paths[1]).resize((1801, 1403)).save(path := paths[1].with_suffix(".png"), compress_level=1)
    draw_leaf_sheet(["rust"] * 3).resize((2560, 2240), Image.Resampling.BILINEAR).save(paths[2])
    return [paths[0], path, *paths[2:]]


def assert_rows_match(rows, results):
    """Int8 rounding differs under WebAssembly, so a photo at a threshold may get another status."""
    pairs = list(zip(rows, results, strict=True))
    assert all(row["best_match"] == result.best_match for row, result in pairs)
    assert all(float(row["confidence"]) == pytest.approx(result.confidence, abs=0.1) for row, result in pairs)
    equal_pairs = [
        (row, result) for row, result in pairs if (row["status"], row["note"]) == (result.status, result.note)
    ]
    assert len(equal_pairs) >= 0.94 * len(pairs)
    for row, result in equal_pairs:
        assert float(row["affected_percent"] or -1) == pytest.approx(
            -1 if result.affected_percent is None else result.affected_percent, abs=0.5, rel=0.05
        )


def test_survey_survives_without_server_and_across_restart(drawn_model, tmp_path):
    leafdx.export(drawn_model, app=tmp_path / "site" / "leaves")
    paths = write_survey(tmp_path / "photos")
    with launch_phone(tmp_path / "profile", **POSITION) as phone:
        page, requests, errors = phone.page, [], []
        page.context.on("request", lambda request: requests.append(request))
        page.on("pageerror", lambda error: errors.append(error))
        with serve_directory(tmp_path / "site") as port:
            phone.open_app(url := f"http://127.0.0.1:{port}/leaves/")
        assert page.context.new_cdp_session(page).send("Page.getAppManifest")["errors"] == []
        page.reload()
        page.get_by_label("Field", exact=True).fill(FIELD)
        page.get_by_label("Save each photo’s position").check()
        phone.choose_photos(paths[:1], "Take photo")
        phone.click_button("Evidence")
        page.locator("figure canvas").wait_for(timeout=TIMEOUT_MS)
        page.get_by_role("button", name="Change", exact=True).click()
        page.get_by_label("Something else").fill("锈病")
        phone.click_button("Save")
        expect(page.get_by_role("heading", name="锈病")).to_be_visible()
        phone.choose_photos(paths[1:])
        phone.wait_for_results(50)
        rows = phone.read_results(tmp_path)
        assert not errors
        assert {request.method for request in requests} == {"GET"}
        assert all(
            request.url.removeprefix("blob:").startswith(url.removesuffix("leaves/")) for request in requests
        )

    with launch_phone(tmp_path / "profile") as phone:
        phone.open_app(url)
        assert phone.read_results(tmp_path) == rows
        features = json.loads(phone.download_export("GeoJSON", tmp_path).read_bytes())["features"]
        samples = list(read_phone_archive("a.zip", phone.download_export("All photos", tmp_path)))
        phone.open_tab("Fields")
        answers = [row["your_label"] or row["diagnosis"] for row in rows]
        unanswered_count, healthy_count = answers.count(""), answers.count("healthy")
        counts = [f"{50 - unanswered_count - healthy_count} diseased", f"{unanswered_count} unanswered"]
        expect(phone.page.locator(".legend li")).to_have_text([*counts, f"{healthy_count} healthy"])

    assert [(row["input"], row["field"]) for row in rows] == [(path.name, f"'{FIELD}") for path in paths]
    assert all(
        abs(datetime.fromisoformat(row["taken_at"]).timestamp() - path.stat().st_mtime) < 2
        for row, path in zip(rows, paths, strict=True)
    )
    assert "several leaves" in rows[2]["note"]
    assert_rows_match(rows, drawn_model.diagnose(paths))
    assert [feature["geometry"]["coordinates"] for feature in features] == [[36.75, -1.25]] * 50
    assert [sample.source for sample in samples] == [path.read_bytes() for path in paths]
    assert [sample.label for sample in samples] == ["锈病"] + [None] * 49


def test_new_model_replaces_the_old_and_keeps_results(small_app, tmp_path):
    """Both models are files of release 0.2.0."""
    new_model_path = FIXTURE_DIRECTORY / "photos-auto.leafdx"
    with launch_phone(tmp_path / "profile") as phone:
        with serve_directory(small_app) as port:
            phone.open_app(f"http://127.0.0.1:{port}/")
            phone.choose_photos(FORMAT_1_PHOTOS)
            phone.wait_for_results(3)
            phone.page.locator(".result-row").first.click()
            phone.click_button("Evidence")  # by occlusion
            phone.page.locator("figure canvas").wait_for(timeout=TIMEOUT_MS)
            old_rows = phone.read_results(tmp_path)
            leafdx.export(new_model_path, app=small_app)
            phone.page.reload()
            wait_for_text(phone, "A new model is ready")
        with phone.page.expect_navigation():
            phone.click_button("Use it now")
        phone.open_tab("Fields")
        phone.click_button("Rename")
        phone.page.get_by_label("Field", exact=True).fill("North")
        phone.click_button("Save")
        wait_for_text(phone, "North")
        phone.open_tab("Diagnose")
        phone.choose_photos(FORMAT_1_PHOTOS)
        phone.wait_for_results(6)
        rows = phone.read_results(tmp_path)
        assert len(phone.page.evaluate("caches.keys()")) == 1
    assert rows[:3] == [row | {"field": "North"} for row in old_rows]
    assert rows[3]["field"] == "North" and rows[3]["model"] != rows[0]["model"]
    assert not any(row["latitude"] for row in rows)
    assert_rows_match(old_rows, leafdx.diagnose(FORMAT_1_PHOTOS, SMALL_MODEL_PATH))
    assert_rows_match(rows[3:], leafdx.diagnose(FORMAT_1_PHOTOS, new_model_path))


def test_interrupted_download_resumes_and_full_storage_loses_nothing(small_app, tmp_path):
    requested_paths, blocked_prefixes = [], ["/model/"]

    class FailingHandler(StaticHandler):
        def do_GET(self):
            requested_paths.append(self.path)
            self.send_error(503) if self.path.startswith(tuple(blocked_prefixes)) else super().do_GET()

    with (
        serve_directory(small_app, handler_class=FailingHandler) as port,
        launch_phone(tmp_path / "profile") as phone,
    ):
        page, origin = phone.page, f"http://127.0.0.1:{port}"
        page.goto(origin)
        wait_for_text(phone, "The download stopped")
        wait_for_text(phone, "The model cannot start")
        expect(page.locator(".offline-status")).to_have_text("Needs a network")
        phone.choose_photos(FORMAT_1_PHOTOS[:2])
        wait_for_text(phone, "2 photos still to diagnose")
        page.reload()  # photos are stored before they are diagnosed
        wait_for_text(phone, "The download stopped")
        wait_for_text(phone, "The model cannot start")
        blocked_prefixes.clear()
        requested_paths.clear()
        page.get_by_role("button", name="Try again").first.click()
        wait_for_text(phone, "Works offline")
        phone.wait_for_results(2)
        assert "/app.css" not in requested_paths

    with launch_phone(tmp_path / "profile") as phone:  # a running browser caches its quota
        page = phone.page
        session = page.context.new_cdp_session(page)
        session.send("Storage.overrideQuotaForOrigin", {"origin": origin, "quotaSize": 1})
        phone.open_app(origin)
        phone.choose_photos(FORMAT_1_PHOTOS[1:])
        wait_for_text(phone, "Storage is full")
        phone.wait_for_results(4)
        expect(page.locator(".unsaved")).to_have_count(2)
        assert len(list(read_phone_archive("a.zip", phone.download_export("All photos", tmp_path)))) == 4

        session.send("Storage.overrideQuotaForOrigin", {"origin": origin})
        phone.open_tab("Results")
        page.locator(".result-row").last.click()
        phone.click_button("Delete")
        phone.click_button("Delete")
        phone.wait_for_results(3)
        expect(page.locator(".unsaved")).to_have_count(0)
        page.reload()
        phone.wait_for_results(3)


def test_plain_http_says_that_it_cannot_work_offline(small_app, tmp_path):
    (unreadable_path := tmp_path / "cut.jpg").write_bytes(FORMAT_1_PHOTOS[0].read_bytes()[:3000])
    flags = ["--host-resolver-rules=MAP laptop.test 127.0.0.1", "--no-proxy-server"]
    with (
        serve_directory(small_app) as port,
        launch_phone(tmp_path / "profile", flags, locale="es-PE") as phone,
    ):
        phone.page.goto(f"http://laptop.test:{port}/")
        wait_for_text(phone, "no puede funcionar sin red desde esta dirección")
        phone.choose_photos([FORMAT_1_PHOTOS[0], unreadable_path], "Galería")
        wait_for_text(phone, "No se pudo leer")
        expect(phone.page.locator(".result-row.pending")).to_have_count(0)
        # The server is reachable under both names, so only the page's policy can refuse this request.
        script = "(url) => fetch(url, { mode: 'no-cors' }).then(() => 'sent', () => 'refused')"
        assert phone.page.evaluate(script, f"http://127.0.0.1:{port}/icon.svg") == "refused"
