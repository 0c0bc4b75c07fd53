"""Reports expose no directory above their inputs."""

import shutil

import pytest

import leafdx
from leafdx.photos.synthetic import write_synthetic_photos
from leafdx.reports.relative_paths import RelativePaths


@pytest.mark.parametrize(
    "expected",
    [
        {"/home/ana/my survey/a/1.jpg": "a/1.jpg", "/home/ana/my survey/b/1.jpg": "b/1.jpg"},
        {"/home/ana/scans (1).csv#3": "scans (1).csv#3"},
        {"/home/ana/2023/plot/1.jpg": "2023/plot/1.jpg", "/mnt/usb/2024/plot/1.jpg": "2024/plot/1.jpg"},
        {r"C:\Users\ana\a\1.jpg": r"a\1.jpg", r"C:\Users\ana\b\1.jpg": r"b\1.jpg"},
        {r"\\server\share\ana\1.jpg": "1.jpg"},
        {"home/ana/1.jpg": "home/ana/1.jpg", "/home/ana/2.jpg": "2.jpg", "mg/kg": "mg/kg"},
    ],
)
def test_roots_are_inferred_from_absolute_names(expected):
    paths = RelativePaths(expected)
    assert {name: paths.relativize_text(name) for name in expected} == expected


def test_each_input_directory_is_a_root(tmp_path):
    directories = [tmp_path / "client" / "plot", tmp_path / "other" / "plot 2"]
    for directory in directories:
        directory.mkdir(parents=True)
    paths = RelativePaths(inputs=directories)
    text = f"Both {directories[0]}/1.jpg and {directories[1]}/1.jpg exist in {directories[0]}."
    assert paths.relativize_text(text) == "Both plot/1.jpg and plot 2/1.jpg exist in plot."


@pytest.fixture(scope="module")
def photo_directory(tmp_path_factory):
    """Class directories with a duplicate, a mislabel and an unreadable file, so that notes name paths."""
    directory = write_synthetic_photos(tmp_path_factory.mktemp("reports") / "private user" / "leaves", 4)
    first, second, *_ = sorted((directory / "rust").iterdir())
    shutil.copy(first, directory / "rust" / "copy.jpg")
    second.rename(directory / "healthy" / "mislabelled.jpg")
    (directory / "rust" / "broken.jpg").write_bytes(b"not a photo")
    return directory


@pytest.mark.parametrize("command", ["diagnose", "check", "evaluate"])
def test_reports_show_paths_relative_to_the_input(command, photo_directory, tmp_path):
    options = {"model": leafdx.train(photo_directory)} if command != "check" else {}
    getattr(leafdx, command)(photo_directory, output=tmp_path / "report.html", **options)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert ">rust/broken.jpg<" in page
    assert "private user" not in page and str(photo_directory.parents[1]) not in page
