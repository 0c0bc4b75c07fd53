"""`leafdx diagnose`."""

import json
from pathlib import Path

import openpyxl
import pytest

from leafdx.api.diagnosis import diagnose
from leafdx.data.results import RESULT_COLUMNS
from tests.inputs.file_factories import read_csv_rows, write_file

pytestmark = pytest.mark.usefixtures("temporary_working_directory")


def test_output_formats_have_equal_rows(cli, spectra_table, spectra_model_path):
    expected = [
        (r.input, r.status, r.confidence, r.columns["plant"])
        for r in diagnose(spectra_table, spectra_model_path)
    ]
    assert len(expected) == 60
    for name in ("r.csv", "r.jsonl", "r.xlsx", "r.html"):
        assert cli("diagnose", spectra_table, "-m", spectra_model_path, "-o", name).stdout == ""
    assert list(read_csv_rows("r.csv")[0]) == [*RESULT_COLUMNS, "plant", "label"]
    header, *cells = openpyxl.load_workbook("r.xlsx").active.values
    lines = Path("r.jsonl").read_text(encoding="utf-8").splitlines()
    for rows in (
        read_csv_rows("r.csv"),
        map(json.loads, lines),
        [dict(zip(header, row, strict=True)) for row in cells],
    ):
        assert [(r["input"], r["status"], float(r["confidence"]), r["plant"]) for r in rows] == expected
    assert "scans.csv#60" in Path("r.html").read_text(encoding="utf-8")
    lines = cli("diagnose", spectra_table, "-m", spectra_model_path).stdout.splitlines()
    assert [tuple(line.split()[:2]) for line in lines[2:]] == [row[:2] for row in expected]
    assert len(list(Path().iterdir())) == 4


def test_unreadable_files_get_error_rows_and_exit_status(cli, survey_directory, photo_model_path):
    content = next(survey_directory.rglob("*.*")).read_bytes()
    unreadable_paths = [
        write_file("bad/empty.jpg", b""),
        write_file("bad/half.jpg", content[: len(content) // 2]),
        "bad/typo.jpg",
    ]
    cli("diagnose", *unreadable_paths, survey_directory, "-m", photo_model_path, "-o", "r.csv", status=1)
    rows = read_csv_rows("r.csv")
    assert [row["input"] for row in rows[3:]] == [str(path) for path in sorted(survey_directory.rglob("*.*"))]
    assert [row["status"] == "error" for row in rows] == [True] * 3 + [False] * (len(rows) - 3)
    assert all(row["note"] and not row["confidence"] for row in rows[:3])
    assert "empty" in cli("diagnose", "bad", "-m", photo_model_path, status=2).stdout


def test_invalid_arguments_write_no_file(
    cli, spectra_table, spectra_model_path, small_photo_directory, photo_model_path
):
    previous_path = write_file("r.csv", ",".join(RESULT_COLUMNS))
    for arguments, message in [
        ([spectra_table, "-m", photo_model_path, "-o", previous_path], "The model is for photos"),
        ([small_photo_directory, "-m", spectra_model_path, "-o", previous_path], "The model is for spectra"),
        (["typo", "-m", spectra_model_path, "-o", previous_path], "no file or directory typo"),
        ([spectra_table, "-m", spectra_model_path, "-o", previous_path, "--crop", "rice"], "'rice'"),
        ([spectra_table, "-m", spectra_model_path, "-o", previous_path, "--by", "plant"], "report.html"),
        ([spectra_table, "-m", spectra_model_path, "-o", "r.doc"], ".csv"),
        ([spectra_table, "-m", spectra_model_path, "-o", previous_path / "r.csv"], "Cannot write"),
        ([spectra_table, "-m", spectra_model_path, "-o", spectra_table], "also an input"),
        (
            [small_photo_directory, "-m", photo_model_path, "--explain", small_photo_directory],
            "separate output directory",
        ),
    ]:
        assert message in cli("diagnose", *arguments, status=2).stderr
    assert (list(Path().iterdir()), previous_path.read_text()) == ([previous_path], ",".join(RESULT_COLUMNS))


def test_per_plant_gives_one_row_per_group(
    cli, spectra_table, spectra_model_path, survey_directory, photo_model_path
):
    cli("diagnose", spectra_table, "-m", spectra_model_path, "--per-plant", "-o", "r.csv")
    assert [row["input"] for row in read_csv_rows("r.csv")] == list(
        {row["plant"]: 0 for row in read_csv_rows(spectra_table)}
    )
    assert [r.input for r in diagnose(survey_directory, photo_model_path, per_plant=True)] == sorted(
        map(str, survey_directory.iterdir())
    )
    cli("diagnose", survey_directory, "-m", photo_model_path, "--per-plant", "-o", "r.html")
    assert "From 3" in Path("r.html").read_text(encoding="utf-8")


def test_outputs_inside_input_directory_are_skipped(cli, survey_directory, photo_model_path):
    plant = next(survey_directory.iterdir())
    for _ in range(2):
        cli("diagnose", plant, "-m", photo_model_path, "--explain", plant / "why", "-o", plant / "r.csv")
        assert len(read_csv_rows(plant / "r.csv")) == len(list((plant / "why").iterdir())) == 3


def test_narrow_terminal_wraps_notes_below_rows(cli, spectra_model_path, spectra_table, monkeypatch):
    monkeypatch.setattr("leafdx.cli.result_table.get_terminal_width", lambda: 60)
    lines = cli(
        "diagnose", "\x1b[2J.csv", spectra_table, "-m", spectra_model_path, status=1
    ).stdout.splitlines()
    assert lines[0].split() == ["input", "status", "diagnosis", "confidence", "affected"]
    assert "\x1b" not in lines[2]
    assert lines[3].startswith("    There is no such file")
