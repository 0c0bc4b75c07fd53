"""Reading the archive that the app's JavaScript writes."""

import io
import json
import shutil
import zipfile

import pytest

import leafdx
from leafdx.inputs import phone_archive
from leafdx.inputs.discovery import read_samples_from_bytes
from leafdx.runtime.errors import LeafdxError
from tests.phone.javascript import create_archive, requires_node

pytestmark = requires_node
CORRECTIONS = ["Rust", None, "锈病", None]


@pytest.fixture(scope="module")
def photos(drawn_unseen):
    return [path.read_bytes() for path in sorted(drawn_unseen.glob("*/*"))[-4:]]


@pytest.fixture(scope="module")
def archive(photos):
    return create_archive(photos, CORRECTIONS)


def test_archive_keeps_photos_and_labels_only_corrections(archive, photos):
    samples = read_samples_from_bytes("renamed.bin", archive, for_training=True)
    assert [(each.source, each.label) for each in samples] == list(zip(photos, CORRECTIONS, strict=True))
    assert len({sample.name for sample in samples}) == 4 and samples[0].columns["field"] == "north"


def test_teach_learns_only_labelled_photos(archive, photo_model_path, cli, tmp_path):
    (tmp_path / "survey.zip").write_bytes(archive)
    model_path = shutil.copy(photo_model_path, tmp_path)
    assert "skipped: 2" in cli("teach", model_path, tmp_path / "survey.zip").stderr
    counts = leafdx.info(photo_model_path)["classes"]
    assert leafdx.info(model_path)["classes"] == counts | {"rust": counts["rust"] + 1, "锈病": 1}
    assert len(leafdx.diagnose(tmp_path / "survey.zip", model_path)) == 4


def test_archive_without_labels_is_refused_for_training(photos, tmp_path):
    (tmp_path / "survey.zip").write_bytes(create_archive(photos, [None] * 4))
    with pytest.raises(LeafdxError, match="press Confirm or Change"):
        leafdx.train(tmp_path / "survey.zip")


def test_damaged_photo_affects_no_other(archive, photos):
    damaged = archive.replace(photos[1], photos[1][::-1])
    samples = list(phone_archive.read_phone_archive("a.zip", damaged))
    assert [sample.source for sample in samples] == [photos[0], None, *photos[2:]]
    assert "damaged" in samples[1].error


def create_zip(manifest):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("leafdx-phone.json", json.dumps(manifest))
        archive.writestr("large.jpg", bytes(1 << 20))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ({"format": 2}, "format 2; expected 1"),
        ({"format": 1, "rows": []}, "no photos"),
        ({"format": 1, "rows": [{"photo": "absent.jpg"}] * 10_001}, "exceeds 10,000 photos"),
        ({"format": 1, "rows": [{"photo": "large.jpg"}] * 1025}, "or 1 GB"),
        ({"format": 1, "rows": [3]}, "damaged"),
        ([], "damaged"),
    ],
)
def test_invalid_archive_is_refused(manifest, message):
    (sample,) = read_samples_from_bytes("a.zip", create_zip(manifest))
    assert message in sample.error


def test_truncated_archive_is_refused(archive):
    (sample,) = read_samples_from_bytes("a.zip", archive[:-100])
    assert "incomplete" in sample.error
