"""Table formats and directory layouts, through the CLI from training to results."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from leafdx.api.model_files import load
from tests.inputs.file_factories import (
    REFLECTANCE,
    WAVELENGTHS,
    build_table_rows,
    create_file_tree,
    format_rows,
    read_csv_rows,
    read_samples,
    write_file,
)

pytestmark = pytest.mark.usefixtures("temporary_working_directory")


def format_equivalent_tables(samples):
    """Return the text of tables that hold the same spectra in different units and layouts."""
    nm, values = samples[0].source.wavelengths, np.array([sample.source.values for sample in samples])
    return {
        "descending": format_rows([nm[::-1], *values[:, ::-1]]),
        "wavenumbers": format_rows([1e7 / nm, *values]),
        "micrometres": format_rows([nm / 1000, *values]),
        "percent": format_rows([[f"X{band}" for band in nm], *values * 100], ";").replace(".", ","),
        "transposed": "Leaf scans\r\n\r\n" + format_rows(zip(nm, *values, strict=True), "\t"),
        "blank rows": "\ufeff" + format_rows([[f"band{band}" for band in nm], [], *values]),
        "other columns": format_rows(
            [["weight", *(f"{band} nm" for band in nm)], *([7, *row] for row in values)]
        ),
        "absorbance": "Absorbance\n" + format_rows([nm, *-np.log10(values)]),
        "overlap": format_rows(np.c_[row[None, :60], row[None, 55:]][0] for row in [nm, *values]),
    }


def test_equivalent_table_formats_give_equal_results(cli, spectra_table, spectra_model_path):
    cli("diagnose", spectra_table, "-m", spectra_model_path, "-o", "clean.csv")
    expected = [
        (row["status"], row["best_match"], pytest.approx(float(row["confidence"]), abs=2e-4))
        for row in read_csv_rows("clean.csv")
    ]
    for name, content in format_equivalent_tables(read_samples(spectra_table)).items():
        cli("diagnose", write_file(f"{name}.csv", content), "-m", spectra_model_path, "-o", "r.csv")
        assert [
            (r["status"], r["best_match"], float(r["confidence"])) for r in read_csv_rows("r.csv")
        ] == expected, name


def test_train_handles_custom_label_column_and_missing_value(cli, spectra_table):
    header, first, *rest = spectra_table.read_text().splitlines()
    path = write_file(
        "t.csv", "\n".join([header.replace("label", "state"), first.rpartition(",")[0] + ",", *rest])
    )
    train_arguments = ("train", path, "-o", "m.leafdx", "--method", "plsda")
    assert "plant, state" in cli(*train_arguments, status=2).stderr
    assert "t.csv#1" in cli(*train_arguments, "--label-column", "state", status=1).stderr
    assert load("m.leafdx").info()["examples"] == len(rest)
    cli("diagnose", path, "-m", "m.leafdx", "-o", "r.csv", status=1)
    assert [row["status"] == "error" for row in read_csv_rows("r.csv")] == [True] + [False] * len(rest)
    assert "nan" not in Path("r.csv").read_text().lower().split(",")


def test_train_reports_ignored_files_and_empty_class(cli, small_photo_directory):
    first, second, *_ = sorted(small_photo_directory.iterdir())
    shutil.copytree(first, "d/train/Oi\u0308dium, 锈病")
    shutil.copytree(second, "d/train/Healthy/plant 1")
    shutil.copytree(second, "d/test/healthy")
    for ignored_path in (
        "d/.DS_Store",
        "d/train/__MACOSX/._a.jpg",
        "d/train/Healthy/notes.txt",
        "d/train/none/Thumbs.db",
    ):
        write_file(ignored_path, "junk")
    write_file("d/train/Healthy/empty.JPG", b"")
    stderr = cli("train", "d", "-o", "m.leafdx", status=1).stderr
    assert ("empty.JPG" in stderr, "'none'" in stderr, "notes" in stderr) == (True, True, True)
    assert load("m.leafdx").info()["classes"] == {"Healthy": 3, "Oïdium, 锈病": 3}


def test_train_rejects_ambiguous_layout_and_single_class(cli, small_photo_directory):
    nested = create_file_tree("bean/healthy/1.jpg", "bean/rust/1.jpg")
    assert "--layout classes" in cli("train", nested, "-o", "m.leafdx", status=2).stderr
    shutil.copytree(next(small_photo_directory.iterdir()), "one/scab")
    assert "scab" in cli("train", "one", "-o", "m.leafdx", status=2).stderr


def test_other_grid_is_interpolated_or_rejected_with_both_ranges(cli, spectra_table, spectra_model_path):
    sample = read_samples(spectra_table)[0]
    nm, values = sample.source.wavelengths, sample.source.values
    finer = np.union1d(nm, np.arange(nm[0] - 20, nm[-1] + 20, 3.0))
    write_file("finer.csv", format_rows([finer, np.interp(finer, nm, values)]))
    write_file("short.csv", format_rows([nm[:50], values[:50]]))
    cli(
        "diagnose", spectra_table, "finer.csv", "short.csv", "-m", spectra_model_path, "-o", "r.csv", status=1
    )
    clean, *_, fine, short = read_csv_rows("r.csv")
    assert fine["best_match"] == clean["best_match"]
    assert float(fine["confidence"]) == pytest.approx(float(clean["confidence"]), abs=0.02)
    assert short["status"] == "error"
    assert all(f"{band:.0f}"[:3] in short["note"] for band in (nm[49], nm[-1]))


def test_invalid_scans_get_no_diagnosis(cli, spectra_table, spectra_model_path):
    scan = read_samples(spectra_table)[0].source
    white = 1 + 0.002 * np.sin(scan.wavelengths)
    rows = [scan.wavelengths, scan.values * 0 + 0.4, np.minimum(scan.values, np.median(scan.values)), white]
    cli("diagnose", write_file("t.csv", format_rows(rows)), "-m", spectra_model_path, "-o", "r.csv")
    for row, keyword in zip(read_csv_rows("r.csv"), ("flat", "saturated", "white reference"), strict=True):
        assert (row["diagnosis"], keyword in row["note"]) == ("", True), row


@pytest.mark.parametrize("column", ["Class", "DISEASE", "diagnosis"])
def test_train_infers_label_and_leaf_columns(cli, column):
    labels = ["Healthy", "healthy "] * 2 + ["rust"] * 4
    path = build_table_rows(**{column: labels}, group=labels, plant="ppppqqqq", leaf="11221122")
    for options, count in [((), 4), (("--average",), 2)]:
        stderr = cli("train", path, "-o", "m.leafdx", "--method", "plsda", *options).stderr
        assert "no grouping" in stderr
        assert load("m.leafdx").info()["classes"] == {"Healthy": count, "rust": count}


def test_evaluate_keeps_groups_within_one_split(cli):
    """Labels are independent of the plant-specific spectra, so only leakage gives high accuracy."""
    rng = np.random.default_rng(0)
    rows = [
        [plant, "ab"[plant % 2], *np.round(shape + rng.normal(0, 0.002, len(WAVELENGTHS)), 4)]
        for plant, shape in enumerate(REFLECTANCE + rng.normal(0, 0.03, (12, len(WAVELENGTHS))))
        for _ in range(4)
    ]
    accuracies = {}
    for column in ("plant", "note"):
        path = write_file("t.csv", format_rows([[column, "label", *WAVELENGTHS], *rows]))
        cli("evaluate", path, "--method", "plsda", "-o", "e.json")
        accuracies[column] = json.loads(Path("e.json").read_text())["results"][0]["accuracy"]
    assert accuracies["plant"] < 0.75 < 0.9 < accuracies["note"]


def test_evaluate_matches_test_classes_by_name(cli, spectra_table):
    """The test directory lacks some classes, and has an untrained class that sorts first."""
    samples = read_samples(spectra_table)
    first, second, *_ = dict.fromkeys(sample.label for sample in samples)
    for index, sample in enumerate(samples):
        split, label = "train", sample.label
        if sample.group == next(s.group for s in samples if s.label == label) and label in (first, second):
            split, label = "test", label.upper() if label == first else "a new one"
        pairs = zip(sample.source.wavelengths, sample.source.values, strict=True)
        write_file(f"d/{split}/{label}/{index}.csv", format_rows(pairs))
    cli("evaluate", "d", "--method", "plsda", "-o", "e.json")
    report = json.loads(Path("e.json").read_text())
    assert (report["results"][0]["accuracy"], "a new one" in str(report["notes"])) == (1, True)
    assert set(report["classes"]) == {sample.label for sample in samples}


def test_train_warns_of_duplicate_with_conflicting_labels(cli):
    rows = [
        ["label", *WAVELENGTHS],
        ["a", *REFLECTANCE],
        ["b", *REFLECTANCE],
        ["a", *REFLECTANCE**2],
        ["b", *REFLECTANCE**3],
    ]
    stderr = cli(
        "train", write_file("t.csv", format_rows(rows)), "-o", "m.leafdx", "--method", "plsda"
    ).stderr
    assert "t.csv#1 (a) and t.csv#2 (b) are the same" in " ".join(stderr.split())
