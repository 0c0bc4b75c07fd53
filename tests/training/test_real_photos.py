"""Few-shot training and the starter model, on real photos."""

import csv
import shutil

import numpy as np
import pytest

import leafdx
from leafdx.photos.backbone_extractor import PACKAGE_DATA_DIRECTORY


def test_five_shot_bean_accuracy_exceeds_threshold(real_data, cli, tmp_path):
    beans = real_data / "photos" / "beans"
    for class_directory in (beans / "train").iterdir():
        (tmp_path / "five" / class_directory.name).mkdir(parents=True)
        for photo in sorted(class_directory.iterdir())[::22]:
            shutil.copy(photo, tmp_path / "five" / class_directory.name)
    cli("train", tmp_path / "five", "-o", tmp_path / "beans.leafdx")
    cli("diagnose", beans / "test", "-m", tmp_path / "beans.leafdx", "-o", tmp_path / "results.csv")
    with (tmp_path / "results.csv").open(encoding="utf-8-sig") as table:
        rows = list(csv.DictReader(table))
    assert len(rows) == 128
    assert np.mean([row["best_match"] in row["input"] for row in rows]) > 0.75
    assert (
        np.median(
            [float(r["affected_percent"]) for r in rows if "healthy" in r["input"] and r["affected_percent"]]
        )
        < 2
    )

    model = leafdx.load(tmp_path / "beans.leafdx")
    for novel_paths in (real_data.glob("photos/not-a-leaf/**/*.*"), real_data.glob("photos/coffee/test/*/*")):
        statuses = {result.status for result in model.diagnose(sorted(novel_paths)[::10])}
        assert statuses <= {"unknown", "not_a_leaf"}


def test_starter_classifies_known_crop_and_rejects_held_out_crop(real_data):
    test = real_data / "photos" / "plantvillage" / "test"
    blight = leafdx.diagnose(sorted((test / "Potato___Early_blight").iterdir())[::8])
    assert sum(result.diagnosis == "Potato: early blight" for result in blight) >= 7
    chilli = leafdx.diagnose(sorted(real_data.glob("photos/chilli/train/*/*"))[::10])
    assert sum(result.status == "ok" for result in chilli) <= 1
    assert all("Teach your own" in result.note for result in chilli if result.status == "unknown")


def test_starter_is_small_anonymous_and_restricts_to_crop(drawn_unseen):
    content, starter = (PACKAGE_DATA_DIRECTORY / "starter.leafdx").read_bytes(), leafdx.load()
    assert len(content) < 10_000_000 and b"JFIF" not in content
    assert "Tomato: late blight" in starter.classes and not {"Chilli", "Orange"} & set(starter.crops)
    assert all(r.best_match.startswith("Corn: ") for r in starter.diagnose(drawn_unseen, crop="corn"))
    assert not any(result.status == "ok" for result in starter.diagnose(drawn_unseen))
    with pytest.raises(leafdx.LeafdxError, match="It knows: Apple, Bean"):
        starter.diagnose(drawn_unseen, crop="wheat")
    with pytest.raises(leafdx.LeafdxError, match="cannot be taught"):
        leafdx.teach(starter, drawn_unseen)
