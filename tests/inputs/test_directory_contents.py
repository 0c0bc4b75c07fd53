"""Every file in an input directory is read or reported."""

import os
from pathlib import Path

import numpy as np
import pytest

from leafdx.inputs.datasets import load_dataset
from leafdx.inputs.traversal import MAX_DEPTH
from tests.inputs.file_factories import (
    REFLECTANCE,
    WAVELENGTHS,
    build_asd,
    create_file_tree,
    format_rows,
    read_samples,
    write_file,
)

SCAN = format_rows([("Wavelength", "Reflectance"), *zip(WAVELENGTHS, REFLECTANCE, strict=True)], ";")
UNSUPPORTED_FILES = {
    "README.txt": '"An unclosed quote, and prose\n',
    "README.md": "# Trial 4",
    "empty.txt": "",
    "leaf.sp": b"PEPE2D constant interval\0\1\2",
    "library.hdr": "ENVI\nwavelength = {\n" + format_rows(WAVELENGTHS.reshape(-1, 2)) + "}",
    "settings.json": f'{{"bands": {WAVELENGTHS.tolist()}}}',
    "scan.txt.bak": SCAN,
    ".hidden.asd": build_asd(),
}


@pytest.mark.parametrize(
    ("name", "encoding"), [("a.ttt", "utf-8"), ("a.xy", "utf-8"), ("a.Master.rfl", "utf-16")]
)
def test_numeric_text_is_read_under_any_suffix(name, encoding):
    path = write_file(f"data/rust/{name}", SCAN.encode(encoding))
    for samples in (read_samples(path), load_dataset("data").samples):
        np.testing.assert_allclose([sample.source.values for sample in samples], [REFLECTANCE])


@pytest.mark.parametrize("read_samples", [read_samples, lambda path: load_dataset(path).samples])
def test_unread_files_are_reported_once_without_error(read_samples, caplog):
    files = {"scan.asd": build_asd(), "scan.asd.txt": SCAN, ".DS_Store": "", "out.csv.partial": ""}
    for name, content in (files | UNSUPPORTED_FILES).items():
        write_file(f"data/rust/{name}", content)
    assert [Path(sample.name).name for sample in read_samples("data")] == ["scan.asd"]
    assert [caplog.text.count(name) for name in (*UNSUPPORTED_FILES, "scan.asd.txt")] == [1] * 9
    assert "DS_Store" not in caplog.text and "partial" not in caplog.text
    assert load_dataset("data").problems == []


def test_many_sidecar_files_are_counted(caplog):
    root = create_file_tree("rust/1.jpg")
    for name in ("README.md", *(f"{index}.xmp" for index in range(500))):
        write_file(root / "rust" / name, "<xmp/>")
    assert len(read_samples(root, kind="photos")) == 1
    (message,) = caplog.messages
    assert "500 .xmp files" in message and "README.md" in message and len(message) < 200


def test_output_file_is_not_reported(caplog):
    root = create_file_tree("1.jpg")
    output = write_file(root / "results.csv", "input,status").resolve()
    assert len(read_samples(root, kind="photos", output=output)) == 1
    assert caplog.messages == []


@pytest.mark.skipif(os.name != "posix", reason="needs long paths")
def test_directories_past_the_depth_limit_are_an_error():
    deepest = "rust/" + "d/" * (MAX_DEPTH - 1)
    dataset = load_dataset(create_file_tree(f"{deepest}1.jpg", f"{deepest}d/d/2.jpg"))
    assert [Path(sample.name).name for sample in dataset.samples] == ["1.jpg"]
    (problem,) = dataset.problems
    assert f"depth limit of {MAX_DEPTH}" in problem.reason


def test_groups_omit_parent_directories_and_differ_between_data_sets(monkeypatch):
    root = create_file_tree("june/rust/p1/1.jpg", "july/rust/p1/1.jpg").resolve()
    monkeypatch.chdir(root / "june")
    groups = [load_dataset(path).samples[0].group for path in (root / "june", ".", "../july")]
    assert groups == ["june/rust/p1", "june/rust/p1", "july/rust/p1"]
