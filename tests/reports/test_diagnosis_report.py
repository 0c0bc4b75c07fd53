import base64
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.ft2font import FT2Font
from PIL import Image

from leafdx.api.training import train
from leafdx.data.results import PhotoEvidence, Result
from leafdx.data.samples import Dataset, Sample
from leafdx.photos.synthetic import draw_leaf, write_synthetic_photos
from leafdx.reports.diagnosis import write_diagnosis_report
from leafdx.reports.explanation import format_headline, render_explanation, render_overlay, write_explanation
from leafdx.reports.fonts import find_font
from leafdx.runtime.errors import LeafdxError
from leafdx.spectra.simulated import simulated_samples


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return train(write_synthetic_photos(tmp_path_factory.mktemp("leaves"), 3))


@pytest.fixture(scope="module")
def exif_sample():
    exif, buffer = Image.Exif(), io.BytesIO()
    exif[0x010E] = "SECRET FARM"
    draw_leaf("rust", 99).save(buffer, "JPEG", exif=exif, comment="SECRET FARM")
    return Sample("plot 1/leaf.jpg", buffer.getvalue())


def parse_table_rows(page):
    return [re.findall(r"<td[^>]*>(.*?)</td>", row) for row in re.findall(r"<tr>.*?</tr>", page)]


def test_overlay_dims_low_attribution_and_outlines_lesions():
    evidence, lesion = np.zeros((8, 16)), np.zeros((80, 160), dtype=bool)
    evidence[:, :8], lesion[20:60, 20:60] = 1, True
    photo = Image.new("RGB", (640, 320), (60, 140, 50))
    overlay = render_overlay(PhotoEvidence(photo, evidence, None, lesion, ()))
    assert overlay.getpixel((160, 160)) == (60, 140, 50)
    assert overlay.getpixel((600, 160))[1] < 70
    assert overlay.getpixel((79, 160)) == (255, 255, 255)


def test_explanation_file_names_are_portable_and_unique(model, exif_sample, tmp_path):
    (result,) = model.diagnose(exif_sample)
    names = ["a/leaf.jpg", "b/leaf.jpg", "a/LEAF.jpg", "../../up", "CON", "叶" * 300, 'x:*?".csv#2', "\udcff"]
    paths = [write_explanation(model, exif_sample, replace(result, input=name), tmp_path) for name in names]
    assert len({path.name.lower() for path in paths}) == len(names)
    assert all(path.parent == tmp_path and re.fullmatch(r"[\w-]+\.png", path.name) for path in paths)
    assert b"SECRET" not in paths[0].read_bytes()


def test_headline_starts_with_status_unless_ok():
    assert format_headline(Result("x", "unknown", None, "healthy", 0.99)) == "Unknown (best match: healthy)"


def test_font_fallback_renders_chinese_glyphs():
    if not FT2Font(find_font(frozenset("叶锈")).fname).get_char_index(ord("叶")):
        pytest.skip("no installed font has Chinese")
    evidence = PhotoEvidence(Image.new("RGB", (50, 50)), np.ones((2, 2)), None, None, ())
    assert (
        len({render_explanation(evidence, Result("x", "ok", name, name, 1.0)).tobytes() for name in "叶锈"})
        == 2
    )


def test_report_counts_all_results_and_truncates_rows(model, tmp_path):
    outcomes = [("ok", "rust", 10.0), ("ok", "rust", 20.0), ("ok", "rust", None), ("unknown", None, 90.0)]
    results = (
        Result(f"{index}.jpg", status, name, "rust", 0.9, (), area, columns={"Plot": f"<p{index // 10_000}>"})
        for index, (status, name, area) in enumerate(outcomes * 5000)
    )
    write_diagnosis_report(
        model, ((Sample(result.input, None), result) for result in results), tmp_path / "x.html", by=["plot"]
    )
    page = (tmp_path / "x.html").read_text(encoding="utf-8")
    rows = parse_table_rows(page)
    assert ["rust", "15000", "75.0%", "15.0%", "10000"] in rows
    assert ["(unknown)", "5000", "25.0%", "90.0%", "5000"] in rows
    assert ["&lt;p1&gt;", "10000", "7500", "2500"] in rows
    assert "The first 1,000 of 20,000" in page and len(page) < 400_000


def test_report_groups_by_directory_and_strips_exif(model, exif_sample, tmp_path):
    samples = [exif_sample, Sample("plot 2/broken.jpg", b"no")]
    pairs = list(zip(samples, model.diagnose(samples), strict=True))
    write_diagnosis_report(model, pairs, tmp_path / "x.html")
    page = (tmp_path / "x.html").read_text(encoding="utf-8")
    assert ["plot 2", "1", "0", "1"] in parse_table_rows(page)
    (encoded_image,) = re.findall(r'<img src="[^,]*,([^"]*)', page)
    assert b"SECRET" not in base64.b64decode(encoded_image)
    with pytest.raises(LeafdxError, match="no column 'site'"):
        write_diagnosis_report(model, pairs, tmp_path / "x.html", by=["site"])


def test_spectrum_explanation_lists_peak_wavelengths(tmp_path):
    samples = simulated_samples(plants=3, scans=2)
    model = train(Dataset("spectra", samples), "svm")
    (result,) = model.diagnose(samples[-1])
    assert Image.open(write_explanation(model, samples[-1], result, tmp_path)).format == "PNG"
    write_diagnosis_report(model, [(samples[-1], result)], tmp_path / "x.html")
    assert re.search(r"Deciding wavelengths: near \d+", (tmp_path / "x.html").read_text(encoding="utf-8"))


def test_gallery_shows_problems_before_healthy_leaves(model, exif_sample, tmp_path):
    outcomes = [("ok", "healthy")] * 3 + [("unknown", "rust")] * 2 + [("ok", "rust")]
    results = [
        Result("x.jpg", status, name if status == "ok" else None, name, 0.9) for status, name in outcomes
    ]
    write_diagnosis_report(model, [(exif_sample, result) for result in results], tmp_path / "x.html")
    titles = re.findall(r"<figcaption><b>(\w+)", (tmp_path / "x.html").read_text(encoding="utf-8"))
    assert titles == ["rust", "Unknown", "Unknown", "healthy", "healthy", "healthy"]
