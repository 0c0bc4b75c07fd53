"""The model file."""

import io
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import leafdx
from leafdx.data.samples import Dataset
from leafdx.photos.synthetic import draw_leaf
from leafdx.serialization import model_archive
from leafdx.serialization.model_archive import serialize_model
from leafdx.spectra.simulated import simulated_samples

SCANS = simulated_samples(3, 1)


@pytest.fixture(scope="module")
def archive_content():
    return serialize_model(leafdx.train(Dataset("spectra", SCANS), "svm"))


def load_archive(content):
    return leafdx.Model.from_trained(model_archive.load_model(content))


def rewrite_archive(content, change):
    """Return the archive after ``change`` has mutated its members, with valid zip CRCs."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return buffer.getvalue()


def test_round_trip_preserves_results_and_bytes(drawn_model, drawn_unseen, tmp_path):
    drawn_model.save(tmp_path / "m.leafdx")
    loaded = leafdx.load(tmp_path / "m.leafdx", cache=False)
    assert loaded.diagnose(drawn_unseen) == drawn_model.diagnose(drawn_unseen)
    assert serialize_model(loaded) == serialize_model(drawn_model)


def test_archive_holds_only_data_without_exif_or_paths(tmp_path):
    exif = Image.Exif()
    exif[0x010F] = "SECRETCAMERA"
    for condition in ("healthy", "rust"):
        (tmp_path / "private" / condition).mkdir(parents=True)
        draw_leaf(condition, 1).save(tmp_path / "private" / condition / "a.jpg", exif=exif)
    for thumbnails, image_suffixes in ((True, {"jpg"}), (False, set())):
        content = serialize_model(leafdx.train(tmp_path / "private", thumbnails=thumbnails))
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            assert {name.rpartition(".")[2] for name in archive.namelist()} == {
                "json",
                "safetensors",
                "onnx",
                "sha256",
            } | image_suffixes
            assert not any(
                word in archive.read(name) for name in archive.namelist() for word in (b"SECRET", b"private")
            )


def test_load_error_names_its_cause(archive_content, monkeypatch, tmp_path):
    def increment_version(members):
        members["manifest.json"] = json.dumps(
            {"format": model_archive.FORMAT_NAME, "version": model_archive.FORMAT_VERSION + 1}
        )

    for source, cause in (
        (archive_content[: len(archive_content) // 2], "truncated"),
        (b"label,900\n", "not a leafdx model"),
        (rewrite_archive(archive_content, increment_version), "newer release"),
        (tmp_path / "missing", "no model file"),
    ):
        with pytest.raises(leafdx.LeafdxError, match=cause):
            model_archive.load_model(source)
    monkeypatch.setattr(model_archive, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(leafdx.LeafdxError, match="unpacks to more than"):
        model_archive.load_model(archive_content)


def test_input_of_other_kind_raises(archive_content, drawn_unseen):
    with pytest.raises(leafdx.LeafdxError, match="model is for spectra"):
        load_archive(archive_content).diagnose(drawn_unseen)


@given(st.integers(-700, 100) | st.integers(0, 5000), st.binary(min_size=1, max_size=4))
def test_corrupted_bytes_raise_or_preserve_results(archive_content, position, replacement):
    offset = position % len(archive_content)
    try:
        model = load_archive(
            archive_content[:offset] + replacement + archive_content[offset + len(replacement) :]
        )
    except leafdx.LeafdxError as error:
        assert "model" in str(error)
    else:
        assert model.diagnose(SCANS[:2]) == load_archive(archive_content).diagnose(SCANS[:2])


@pytest.mark.parametrize("member", ["manifest.json", "trust/arrays.safetensors", "classifier/graph_.onnx"])
def test_modified_or_missing_member_raises(archive_content, member):
    def modify_member(members):
        members[member] = (
            members[member].replace(b"1", b"2", 3) if "json" not in member else members[member] + b" "
        )

    for change in (modify_member, lambda members: members.pop(member)):
        with pytest.raises(leafdx.LeafdxError, match="damaged"):
            model_archive.load_model(rewrite_archive(archive_content, change))
    assert model_archive.load_model(rewrite_archive(archive_content, lambda members: None)).classes
