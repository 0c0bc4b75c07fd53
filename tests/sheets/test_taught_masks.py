"""The lesions here are blue-green, so that the built-in masks miss them; brown spots are not lesions."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import leafdx
from leafdx.api.mask_training import fit_mask_model
from leafdx.api.measurement import predict_labels
from leafdx.graphs.execution import create_session
from leafdx.photos.sheets.measurement import measure_sample
from leafdx.photos.synthetic import draw_leaf
from tests.sheets.sheet_factories import BROWN, GREEN, MASK_COLOURS, Sheet, create_two_leaf_sheet

pytestmark = pytest.mark.usefixtures("temporary_working_directory")
TEAL = (20, 110, 95)


def paint_spots(pixels, is_leaf, seed):
    """Return the photo with teal and brown spots, and its label array."""
    rng, (rows, columns), labels = (
        np.random.default_rng(seed),
        np.indices(is_leaf.shape),
        is_leaf.astype(np.uint8),
    )
    pixels = np.array(pixels)
    for index, (y, x) in enumerate(rng.choice(np.argwhere(is_leaf), 8)):
        is_spot = (np.hypot(rows - y, columns - x) < rng.uniform(7, 14)) & is_leaf
        pixels[is_spot], labels[is_spot] = (TEAL, 2) if index > 1 else (BROWN, 1)
    return Image.fromarray((pixels + rng.normal(0, 2, pixels.shape)).clip(0, 255).astype(np.uint8)), labels


def create_sheet(seed):
    pixels = np.asarray(Sheet(size=(420, 300)).add_ellipse(110, 150).add_ellipse(310, 150).image.reduce(2))
    return paint_spots(pixels, pixels[..., 2] < 140, seed)


def create_photo(seed):
    pixels = np.asarray(draw_leaf("healthy", seed))
    return paint_spots(pixels, pixels[..., 1] > 1.3 * pixels[..., 2], seed)


def create_close_up(seed):
    return paint_spots(np.full((200, 240, 3), GREEN, np.uint8), np.ones((200, 240), bool), seed)


def write_pairs(directory, pairs, mask_directory="masks"):
    for name in (directory, mask_directory):
        Path(name).mkdir(parents=True, exist_ok=True)
    for index, (photo, labels) in enumerate(pairs):
        photo.save(Path(directory, f"{index}.png"))
        Image.fromarray(MASK_COLOURS[labels]).save(Path(mask_directory, f"{index}_mask.png"))


def compute_iou(labels, expected):
    return ((labels == 2) & (expected == 2)).sum() / ((labels == 2) | (expected == 2)).sum()


def compute_percent(labels):
    return 100 * (labels == 2).sum() / (labels > 0).sum()


@pytest.fixture(scope="module")
def sheet_model():
    return fit_mask_model([create_sheet(0)])


def test_one_sheet_teaches_lesions_of_another_colour(sheet_model):
    photo, labels = create_sheet(1)
    summary = sheet_model.info()["masks"]
    assert (summary["kept"], summary["mask_count"]) == ("taught", 1)
    assert summary["taught_error"] < 0.5 < summary["builtin_error"]
    assert compute_iou(predict_labels(photo), labels) < 0.1
    assert compute_iou(predict_labels(photo, sheet_model), labels) > 0.9
    expected = [compute_percent(half) for half in np.hsplit(labels, 2)]
    assert [row.affected_percent for row in leafdx.measure(photo, sheet_model)] == pytest.approx(
        expected, abs=0.3
    )


def test_model_without_classes_serves_only_measure(sheet_model, cli):
    sheet_model.save("m.leafdx")
    create_sheet(1)[0].save("a.png")
    expected = leafdx.measure("a.png", sheet_model)
    assert leafdx.measure("a.png", "m.leafdx") == expected
    assert leafdx.measure("a.png", pickle.loads(pickle.dumps(sheet_model))) == expected
    assert f"{expected[0].affected_percent:.2f}" in cli("measure", "a.png", "-m", "m.leafdx").stdout
    assert "the taught ones are kept" in cli("info", "m.leafdx").stdout
    for arguments in ("diagnose a.png -m m.leafdx", "teach m.leafdx .", "export m.leafdx -o m.onnx"):
        assert "no classes" in cli(*arguments.split(), status=2).stderr


def test_run_does_not_resume_with_other_masks(sheet_model, monkeypatch):
    for name in "ab":
        create_sheet(1)[0].save(f"{name}.png")

    def measure_or_interrupt(settings, observer, sample):
        if sample.name == "b.png":
            raise KeyboardInterrupt
        return measure_sample(settings, observer, sample)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("leafdx.surveys.sheet_runner.measure_sample", measure_or_interrupt)
        leafdx.measure(["a.png", "b.png"], output="out.csv")
    for name in ("out.csv", "expected.csv"):
        leafdx.measure(["a.png", "b.png"], sheet_model, output=name)
    assert Path("out.csv").read_bytes() == Path("expected.csv").read_bytes()


def test_cluster_uses_the_taught_masks(sheet_model):
    distributed = pytest.importorskip("distributed")
    from tests.surveys.test_dask_backend import CLUSTER_OPTIONS

    photo = create_sheet(1)[0]
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **CLUSTER_OPTIONS) as cluster:
        rows = leafdx.measure(photo, sheet_model, scheduler=cluster.scheduler_address)
    assert rows == leafdx.measure(photo, sheet_model)


def test_lesion_only_masks_of_tissue_that_fills_the_frame(cli):
    pairs = [(photo, 2 * (labels == 2)) for photo, labels in map(create_close_up, range(3))]
    write_pairs("photos", pairs, "photos")
    Path("photos/other_mask.png").write_bytes(b"")
    process = cli("train", "photos", "--masks", "photos", "-o", "m.leafdx", status=1)
    assert "other_mask.png was left out" in process.stderr
    photo, labels = create_close_up(5)
    (row,) = leafdx.measure(photo, "m.leafdx")
    assert (row.status, row.leaf_area_px) == ("ok", labels.size)
    assert row.affected_percent == pytest.approx(compute_percent(labels), abs=0.3)


def test_model_with_classes_diagnoses_with_the_taught_masks():
    write_pairs("data/spotted", map(create_photo, range(3)), "data/masks")
    Path("data/healthy").mkdir()
    for seed in (10, 11):
        draw_leaf("healthy", seed).save(f"data/healthy/{seed}.png")
    model = leafdx.train("data", masks="data/masks", output="m.leafdx")
    assert model.classes == ["healthy", "spotted"]
    photo, labels = create_photo(5)
    percent = model.diagnose(photo)[0].affected_percent
    assert percent == pytest.approx(compute_percent(labels), abs=0.7)
    assert leafdx.measure(photo, model)[0].affected_percent == pytest.approx(percent, abs=0.051)
    leafdx.export(model, "m.onnx")
    session = create_session(Path("m.onnx").read_bytes())
    assert session.run(["affected_percent"], {"pixels": np.asarray(photo)})[0] == pytest.approx(
        percent, abs=0.1
    )
    updated = leafdx.teach("m.leafdx", {"rust": [draw_leaf("rust", 0)]}, output="m.leafdx")
    assert leafdx.info("m.leafdx")["masks"] == model.info()["masks"]
    assert updated.diagnose(photo)[0].affected_percent == percent
    assert leafdx.measure(sheet := create_sheet(1)[0], "m.leafdx") == leafdx.measure(sheet, model)


def test_built_in_masks_are_kept_unless_taught_ones_are_better():
    photo = create_two_leaf_sheet().add_disc(200, 250, 9).render_image()
    model = fit_mask_model([(photo, predict_labels(photo))])
    assert model.info()["masks"]["kept"] == "built-in"
    assert leafdx.measure(other := create_sheet(1)[0], model) == leafdx.measure(other)


def test_unusable_masks_are_refused_with_their_cause():
    photo, labels = create_sheet(0)
    for pair, message in (
        ((photo, labels.clip(0, 1)), "No mask marks a lesion"),
        ((photo, 2 * labels.clip(0, 1)), "whole leaves"),
        ((photo, labels / 2), "dtype float64"),
        ((photo, labels[:100]), "same proportions"),
        ((photo.convert("L"), labels), "greyscale"),
    ):
        with pytest.raises(leafdx.LeafdxError, match=message):
            fit_mask_model([pair])
    with pytest.raises(leafdx.LeafdxError, match="limit is 500"):
        fit_mask_model([(b"", labels)] * 501)


def test_invalid_uses_of_the_option_are_named(cli):
    write_pairs("data/a", [create_sheet(0)])
    shutil.copytree("data/a", "data/b")
    Path("empty").mkdir()
    Path("scans.csv").write_text(",".join(map(str, range(900, 1000))) + "\n" + ",".join(["0.5"] * 100))
    for arguments, message in (
        ("train data --masks typo -o m.leafdx", "not a directory"),
        ("train data --masks empty -o m.leafdx", "holds no masks"),
        ("train data --masks masks -o m.leafdx", "have its name"),
        ("train data --masks masks --method lgp-svm -o m.leafdx", "measures no lesions"),
        ("train scans.csv --masks masks -o m.leafdx", "--masks needs photos"),
        ("measure scans.csv", "`leafdx measure` needs photos"),
    ):
        assert message in cli(*arguments.split(), status=2).stderr
