"""Spectrum tables, instrument files and invalid scans, through the API."""

import csv
import io

import numpy as np
import openpyxl
import pytest

from leafdx.inputs.discovery import iter_samples
from leafdx.tables.readers import MAX_COLUMNS
from tests.web.api_client import ProjectClient, build_multipart_files, post_diagnosis, read_directory_files


def read_table(path):
    """Return a table's metadata rows (header first), wavelengths and values."""
    rows = list(csv.reader(path.read_text("utf-8").splitlines()))
    numbers = np.array([row[-125:] for row in rows], dtype=float)
    return [row[:-125] for row in rows], numbers[0], numbers[1:]


def encode_table(header, values, metadata=None, separator=","):
    rows = [list(header), *np.asarray(values).tolist()]
    rows = [[*first, *row] for first, row in zip(metadata or [[]] * len(rows), rows, strict=True)]
    return "\n".join(separator.join(map(str, row)) for row in rows).encode()


def encode_workbook(wavelengths, values):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in [wavelengths, *values]:
        book.active.append(row.tolist())
    book.save(buffer)
    return buffer.getvalue()


def encode_european_csv(wavelengths, values):
    text = (
        encode_table(wavelengths, values, separator=";").decode().replace(".", ",").replace("\n", "\r\n\r\n")
    )
    return f"Ensayo de campo\r\n{text}".encode("utf-8-sig")


def encode_finer_grid(wavelengths, values):
    grid = np.sort([wavelengths[0] - 5, *wavelengths, *(wavelengths[:-1] + 2), wavelengths[-1] + 5])
    return encode_table(grid, [np.interp(grid, wavelengths, row) for row in values])


def encode_overlapping_detectors(wavelengths, values):
    """The second detector starts five bands before the first one ends."""
    bands = [*range(60), *range(55, 125)]
    return encode_table(wavelengths[bands], values[:, bands])


TABLE_ENCODERS = {
    "tabs.tsv": lambda wavelengths, v: encode_table(wavelengths, v, separator="\t"),
    "european.csv": encode_european_csv,
    "book.xlsx": encode_workbook,
    "units.csv": lambda wavelengths, v: encode_table([f"{w} nm" for w in wavelengths], v),
    "from-r.csv": lambda wavelengths, v: encode_table([f"X{w}" for w in wavelengths], v),
    "prefixed.csv": lambda wavelengths, v: encode_table([f"nm_{w}" for w in wavelengths], v),
    "bands.csv": lambda wavelengths, v: encode_table([f"band{w}" for w in wavelengths], v),
    "other-columns.csv": lambda wavelengths, v: encode_table(
        wavelengths, v, [["plot", "sugar"], [1, 20.5], [2, 3.1], [3, 900]]
    ),
    "by-column.csv": lambda wavelengths, v: encode_table(
        ["wavelength", "a", "b", "c"], np.column_stack([wavelengths, v.T])
    ),
    "descending.csv": lambda wavelengths, v: encode_table(wavelengths[::-1], v[:, ::-1]),
    "wavenumbers.csv": lambda wavelengths, v: encode_table([f"{1e7 / w} cm-1" for w in wavelengths], v),
    "micrometres.csv": lambda wavelengths, v: encode_table(wavelengths / 1000, v),
    "percent.csv": lambda wavelengths, v: encode_table(wavelengths, v * 100),
    "finer-uneven.csv": encode_finer_grid,
    "two-detectors.csv": encode_overlapping_detectors,
}


@pytest.fixture
def client(start_app, spectra_model):
    return start_app(spectra_model)


@pytest.mark.parametrize("name", TABLE_ENCODERS)
def test_table_variants_match_reference_results(client, test_spectra_table, name):
    reference_results = post_diagnosis(client, [test_spectra_table])
    results = post_diagnosis(client, {name: TABLE_ENCODERS[name](*read_table(test_spectra_table)[1:])})
    assert [result["best_match"] for result in results] == [
        result["best_match"] for result in reference_results
    ]
    tolerance = 0.1 if name.startswith("finer") else 1e-3
    for result, expected in zip(results, reference_results, strict=True):
        assert result["unknown_score"] == pytest.approx(expected["unknown_score"], abs=tolerance)


def test_stated_absorbance_is_converted(client, spectra_table, test_spectra_table):
    project = ProjectClient(client, "spectra")
    project.add_files([spectra_table], quantity="reflectance")
    project.wait_until_trained()
    _, wavelengths, values = read_table(test_spectra_table)
    files = {"scans.csv": encode_table(wavelengths, -np.log10(values))}
    assert all("absorbance" in record["result"]["note"] for record in project.diagnose_files(files))
    converted, reference_results = (
        project.diagnose_files(files, quantity="absorbance"),
        project.diagnose_files([test_spectra_table]),
    )
    assert [r["result"]["confidence"] for r in converted] == [
        r["result"]["confidence"] for r in reference_results
    ]
    assert project.get_json(f"/results/{converted[0]['id']}/explanation")["spectrum"][
        "values"
    ] == pytest.approx(values[0])


def test_insufficient_wavelength_range_reports_both_ranges(client, test_spectra_table):
    _, wavelengths, values = read_table(test_spectra_table)
    result = post_diagnosis(client, {"short.csv": encode_table(wavelengths[:60], values[:, :60])})[0]
    assert result["status"] == "error" and all(
        str(int(w)) in result["note"] for w in (wavelengths[59], wavelengths[-1])
    )


def test_invalid_rows_do_not_abort_request(client, test_spectra_table, test_photos):
    _, wavelengths, values = read_table(test_spectra_table)
    rows = [values[0].tolist(), [*values[1, :60], "", *values[1, 61:]], [1.0] * 125, [0.4] * 125]
    rows.append(np.minimum(values[2], np.median(values[2])).tolist())  # saturated
    files = {
        "rows.csv": encode_table(wavelengths, np.array(rows, dtype=object)),
        "leaf.jpg": test_photos["rust"][0].read_bytes(),
    }
    valid_result, *invalid_results, photo = post_diagnosis(client, files, previews=True)
    assert valid_result["best_match"] == "healthy" and len(invalid_results) == 4
    assert all(result["status"] in ("error", "unknown") and result["note"] for result in invalid_results)
    assert photo["status"] == "error" and "for spectra" in photo["note"]
    assert (
        client.post("/api/explain", files=build_multipart_files(files), data={"position": 1}).status_code
        == 422
    )


def test_class_without_valid_scans_is_excluded(client, spectra_table):
    project = ProjectClient(client, "spectra")
    project.add_files([spectra_table])
    project.add_files(
        {"white.csv": encode_table(read_table(spectra_table)[1], [[1.0] * 125])}, labels=["white tile"]
    )
    model = project.wait_until_trained()["model"]
    assert len(model["classes"]) == 3 and [p["input"] for p in model["left_out"]] == ["white.csv"]


def test_label_column_is_detected_or_requested(client, spectra_table):
    metadata, wavelengths, values = read_table(spectra_table)
    labels = [row[metadata[0].index("label")] for row in metadata[1:]]
    standard_table, nonstandard_table = (
        encode_table(wavelengths, values, [[c, "plot"], *([x, 1] for x in labels)])
        for c in ("DISEASE", "estado")
    )
    first, second = ProjectClient(client, "spectra"), ProjectClient(client, "spectra")
    first.add_files({"a.csv": standard_table})
    summary = second.add_files({"a.csv": nonstandard_table})
    assert (summary["unlabelled"], summary["columns"]) == (30, ["estado", "plot"])
    second.add_files({"a.csv": nonstandard_table}, label_column="estado")
    assert first.get_class_counts() == second.get_class_counts() == dict.fromkeys(labels, 10)
    assert second.get_json()["unlabelled"] == 0


@pytest.mark.parametrize(
    ("columns", "groups"), [(("plant", "leaf"), 15), (("leaf", "plant", "group"), 15), (("group",), 1)]
)
def test_group_columns_define_groups_unless_equal_to_label(client, spectra_table, columns, groups):
    metadata, wavelengths, values = read_table(spectra_table)
    labels = [row[metadata[0].index("label")] for row in metadata[1:]]
    cells = [{"label": x, "group": x, "plant": i // 2, "leaf": i % 2 + 1} for i, x in enumerate(labels)]
    metadata = [["label", *columns], *([row[c] for c in ("label", *columns)] for row in cells)]
    project = ProjectClient(client, "spectra")
    notes = project.add_files({"a.csv": encode_table(wavelengths, values, metadata)})["notes"]
    assert [(n["input"], "no grouping" in n["reason"]) for n in notes] == [("a.csv", True)] * (
        "group" in columns
    )
    examples = project.download_model().training_set
    assert (len(examples), len(set(examples.groups))) == (30, groups)


def test_single_scan_class_directories_are_trainable(client, test_spectra_table):
    _, wavelengths, values = read_table(test_spectra_table)
    files = {
        f"trial/{c}/scan.csv": encode_table(["nm", "reflectance"], np.column_stack([wavelengths, row]))
        for c, row in zip("xyz", values, strict=True)
    }
    project = ProjectClient(client, "spectra")
    summary = project.add_directory(files | {"trial/x/notes.txt": b"wet day"})
    assert summary["problems"] == [] and "trial/x/notes.txt" in [note["input"] for note in summary["notes"]]
    assert project.wait_until_trained()["model"]["classes"] == ["x", "y", "z"]
    assert "<polyline" in client.get(f"{project.url}/items/1/preview").text


def test_unusable_table_in_directory_is_reported(client, test_spectra_table):
    files = {"trial/plots.csv": b"plot,yield\n1,2\n", "trial/scans.csv": test_spectra_table.read_bytes()}
    summary = ProjectClient(client, "spectra").add_directory(files)
    assert (summary["added"], [problem["input"] for problem in summary["problems"]]) == (
        3,
        ["trial/plots.csv"],
    )
    assert [result["status"] == "error" for result in post_diagnosis(client, files)] == [
        True,
        False,
        False,
        False,
    ]


def test_train_and_test_tables_are_splits(client):
    project = ProjectClient(client, "spectra")
    plan = project.plan_upload(["set/test.csv", "set/train.csv"])
    assert ([file["position"] for file in plan["files"]], plan["skipped"][0]["input"]) == (
        [1],
        "set/test.csv",
    )
    assert "neither" in project.plan_upload(["set/more.csv", "set/train.csv"])["skipped"][0]["reason"]
    assert len(project.plan_upload(["test.csv"])["files"]) == 1


def test_numeric_label_column_is_rejected_for_training_only(client, spectra_table):
    _, wavelengths, values = read_table(spectra_table)
    metadata = [["label"], *([round(1.37 * row + 0.2, 2)] for row in range(len(values)))]
    files, project = (
        {"sugar.csv": encode_table(wavelengths, values, metadata)},
        ProjectClient(client, "spectra"),
    )
    summary = project.add_files(files)
    assert (summary["added"], [problem["input"] for problem in summary["problems"]]) == (0, ["sugar.csv"])
    assert project.add_files(files, unlabelled=True)["added"] == len(post_diagnosis(client, files)) == 30


def test_column_limit_is_reported(client):
    (result,) = post_diagnosis(
        client, {"wide.csv": encode_table(range(1, MAX_COLUMNS + 2), [[0.5] * (MAX_COLUMNS + 1)])}
    )
    assert result["status"] == "error" and f"{MAX_COLUMNS:,}" in result["note"]


def test_instrument_files_match_cli_sample_counts(client, real_data):
    for directory in (real_data / "instruments" / name for name in ("innospectra", "asd", "sig", "opus")):
        summary = ProjectClient(client, "spectra").add_files(read_directory_files(directory))
        readable = [sample for sample in iter_samples([directory]) if sample.source is not None]
        assert summary["added"] + summary["known"] == len(readable) > 0


def test_scans_from_other_instrument_are_excluded(client, spectra_table, test_spectra_table):
    project = ProjectClient(client, "spectra")
    project.add_files([spectra_table])
    model_before = project.wait_until_trained()["model"]
    probabilities_before = [
        row["result"]["probabilities"] for row in project.diagnose_files([test_spectra_table])
    ]
    _, wavelengths, values = read_table(spectra_table)
    other_wavelengths = np.linspace(wavelengths[80], 2500, 125).round(1)
    project.add_files({"other.csv": encode_table(other_wavelengths, values[:2])}, labels=["healthy"])
    state = project.wait_until_trained()
    assert not state["learning"]["problem"]
    assert state["model"]["examples"] == model_before["examples"] == 30
    assert [problem["input"] for problem in state["model"]["left_out"]] == ["other.csv#1", "other.csv#2"]
    reason = state["model"]["left_out"][0]["reason"]
    assert "2500" in reason and str(int(wavelengths[0])) in reason
    assert [
        row["result"]["probabilities"] for row in project.diagnose_files([test_spectra_table])
    ] == probabilities_before
