import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from leafdx.api.evaluation import check
from leafdx.data.samples import Dataset, Sample, Spectrum
from leafdx.data_checks import label_noise
from leafdx.data_checks.confounders import find_confounders
from leafdx.methods.photos.ridge import RidgeEstimator


def test_clean_data_has_no_findings(photo_directory, create_spectra):
    assert check(photo_directory).findings == []
    assert check(Dataset("spectra", create_spectra())).findings == []


def test_check_reports_each_injected_fault(photo_directory, tmp_path, cli):
    rust, healthy = photo_directory / "train" / "rust", photo_directory / "train" / "healthy"
    (rust / "cut.jpg").write_bytes((rust / "rust-1-01.jpg").read_bytes()[:900])
    shutil.copy(rust / "rust-1-02.jpg", rust / "z-copy.jpg")
    shutil.copy(rust / "rust-1-03.jpg", photo_directory / "test" / "rust" / "leak.jpg")
    Image.open(rust / "rust-1-04.jpg").resize((200, 200)).save(rust / "z-small.png")
    shutil.copy(healthy / "healthy-1-01.jpg", rust / "both.jpg")
    (photo_directory / "train" / "blight" / "blight-1-01.jpg").rename(healthy / "misfiled.jpg")
    for index in (1, 2):
        (photo_directory / "train" / "leaf spot" / f"leaf-spot-1-0{index}.jpg").unlink()

    stdout = cli("check", photo_directory, "-o", tmp_path / "x.json", status=1).stdout
    assert "misfiled.jpg (healthy): It looks more like blight." in stdout
    findings = json.loads((tmp_path / "x.json").read_text(encoding="utf-8"))["findings"]
    actual = {
        (finding["finding"], (finding["input"] or finding["label"]).replace("\\", "/").split("/")[-1])
        for finding in findings
    }
    assert actual == {
        ("unreadable", "cut.jpg"),
        ("duplicate", "z-copy.jpg"),
        ("in train and test", "leak.jpg"),
        ("near duplicate", "z-small.png"),
        ("conflicting labels", "both.jpg"),
        ("likely mislabel", "both.jpg"),
        ("likely mislabel", "misfiled.jpg"),
        ("thin class", "leaf spot"),
    }
    check(photo_directory, output=tmp_path / "x.html")
    page = (tmp_path / "x.html").read_text(encoding="utf-8")
    assert "Looks like blight" in page and page.count("<img") == 10


def test_check_reports_dark_and_non_leaf_photos(photo_directory):
    directory = photo_directory / "train" / "rust"
    Image.open(directory / "rust-1-01.jpg").point(lambda level: level // 8).save(directory / "rust-1-01.jpg")
    Image.linear_gradient("L").save(directory / "wall.png")
    dark, wall = check(photo_directory).group_by_kind()["poor input"]
    assert "dark" in dark.note and "no leaf" in wall.note


def test_check_reports_background_confounder(photo_directory):
    for path in photo_directory.glob("*/rust/*.jpg"):
        pixels = np.array(Image.open(path))
        pixels[np.ptp(pixels, axis=2) < 25] = (70, 90, 160)
        Image.fromarray(pixels).save(path)
    for directory in [*photo_directory.glob("*/blight"), *photo_directory.glob("*/leaf spot")]:
        shutil.rmtree(directory)
    assert "corners alone predict the class" in check(photo_directory).group_by_kind()["background"][0].note


def test_check_reports_column_and_instrument_confounders(create_spectra):
    day_by_label = {"healthy": 1, "rust": 2, "blight": 3}
    samples = [
        replace(
            sample,
            source=replace(sample.source, instrument=f"unit {day_by_label[sample.label] > 1}"),
            columns={
                **sample.columns,
                "date": f"2024-05-0{day_by_label[sample.label]} 10:{index:02}",
                "id": str(index),
                "plant": sample.group,
            },
        )
        for index, sample in enumerate(create_spectra())
    ]
    notes = [finding.note for finding in check(Dataset("spectra", samples)).findings]
    assert [note.split('"')[1] for note in notes] == ["instrument", "date"]


def test_confounder_threshold_depends_on_category_count():
    labels = np.arange(200) % 10
    samples = [
        Sample(
            "", Spectrum(np.ones(1), np.ones(1)), columns={"day": str(label < 5), "bench": str(row // 10 % 2)}
        )
        for row, label in enumerate(labels)
    ]
    (finding,) = find_confounders(samples, labels, np.arange(200))
    assert '"day"' in finding.note and "allow 20% at most" in finding.note


def test_check_detects_mislabelled_group(create_spectra):
    samples = [
        replace(sample, label="rust") if sample.group == "0-healthy-2" else sample
        for sample in create_spectra(plants=10)
    ]
    findings = check(Dataset("spectra", samples)).findings
    assert sorted((finding.input, finding.suggested_label) for finding in findings) == [
        (f"0-healthy-2-{index}", "healthy") for index in range(3)
    ]


@pytest.mark.parametrize(("separation", "min_count", "max_count"), [(6, 29, 32), (0, 0, 0)])
def test_label_noise_covers_rows_outside_training_subset(monkeypatch, separation, min_count, max_count):
    monkeypatch.setattr(label_noise, "_MAX_TRAINING_ROW_COUNT", 200)
    true_labels = np.arange(600) % 3
    features = np.random.default_rng(0).normal(size=(600, 10)) + separation * np.eye(10)[true_labels]
    labels = np.where(np.arange(600) < 30, (true_labels + 1) % 3, true_labels)
    probabilities, _ = label_noise.estimate_label_noise(
        RidgeEstimator(), list(features), labels, np.arange(600)
    )
    is_suspect = probabilities > label_noise.LABEL_NOISE_THRESHOLD
    assert min_count <= is_suspect[:30].sum() <= is_suspect.sum() <= max_count


def test_check_accepts_single_sample(create_spectra):
    result = check(Dataset("spectra", create_spectra(["rust"], plants=1, repeats=1)))
    assert [finding.finding for finding in result.findings] == ["thin class", "thin class"]


def test_json_and_table_outputs_have_published_keys(create_spectra, tmp_path):
    dataset = Dataset("spectra", create_spectra(["rust"], plants=1, repeats=1))
    for name in ("x.json", "x.csv"):
        check(dataset, output=tmp_path / name)
    content = json.loads((tmp_path / "x.json").read_text("utf-8"))
    header, _, row = (tmp_path / "x.csv").read_text("utf-8-sig").splitlines()
    assert list(content) == ["kind", "classes", "findings"] and content["classes"] == {"rust": 1}
    assert (
        header == ",".join(content["findings"][1]) == "finding,input,label,suggested_label,related_input,note"
    )
    assert row == "thin class,,rust,,,Distinct examples to learn from: 1."
