"""Resolution of the paths and identifiers in photo tables."""

from pathlib import Path

import pytest

from tests.inputs.file_factories import read_samples, write_file


def resolve_rows(table_path, cells, photos, heading="path"):
    for photo in photos:
        write_file(photo)
    samples = read_samples(
        write_file(table_path, f"{heading},label\n" + "".join(f"{cell},a\n" for cell in cells))
    )
    return [sample.source and sample.source.as_posix() for sample in samples]


@pytest.mark.parametrize("names", [["leaf_01", "leaf_02"], ["1", "2"], ["a.b", "a.c"]])
@pytest.mark.parametrize("directory", ["data", "data/images"])
def test_identifiers_resolve_without_suffix(names, directory):
    photos = [f"{directory}/{names[0]}.JPG", f"{directory}/{names[1]}.png"]
    assert resolve_rows("data/t.csv", [*names, "missing"], photos, "image_id") == [*photos, None]


def test_ambiguous_identifier_is_an_error():
    assert resolve_rows("d/t.csv", "ab", ["d/a.jpg", "d/b.jpg", "d/b.png"], "id") == ["d/a.jpg", None]


@pytest.mark.parametrize("other_directory", [".", "2024/old"])
def test_missing_photo_does_not_resolve_in_other_directory(other_directory):
    photos = [f"{other_directory}/1.jpg", f"{other_directory}/2.jpg", "2024/2.jpg"]
    assert resolve_rows("2024/t.csv", ["1.jpg", "2.jpg"], photos) == [None, "2024/2.jpg"]


def test_bare_name_does_not_resolve_in_unrelated_working_directory(monkeypatch):
    Path("2023").mkdir()
    monkeypatch.chdir("2023")
    assert resolve_rows("../2024/t.csv", ["1.jpg"], ["1.jpg"]) == [None]


def test_working_directory_must_resolve_every_row():
    photos = ["images/1.jpg", "images/2.jpg"]
    assert resolve_rows("lists/t.csv", photos, photos) == photos
    assert resolve_rows("lists/t.csv", [*photos, "images/3.jpg"], photos) == [None] * 3


def test_bare_names_resolve_in_class_directories():
    photos = ["d/healthy/1.jpg", "d/rust/2.jpg"]
    assert resolve_rows("d/t.csv", ["1.jpg", "2.jpg"], photos) == photos


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("t.csv", "path,label\n", "header but no rows"),
        ("notes.txt", "Rain on Monday.\nRow 4 was sprayed.\n", "text file, not a photo"),
        ("t.csv", "image_id,label\nx,a\ny,b\n", "'image_id' names a photo"),
    ],
)
def test_file_without_samples_reports_cause(name, content, expected):
    assert expected in read_samples(write_file(name, content))[0].error
