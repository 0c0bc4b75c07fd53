"""Plant and label columns of tables."""

import pytest

from leafdx.inputs.columns import get_diagnosis_group
from leafdx.inputs.datasets import load_dataset
from leafdx.inputs.discovery import read_samples_from_bytes
from leafdx.runtime.errors import LeafdxError
from tests.inputs.file_factories import build_table_rows, read_samples, write_file


def load_groups(**columns):
    return [sample.group for sample in load_dataset(build_table_rows(label="aaaabbbb", **columns)).samples]


@pytest.mark.parametrize(
    "heading",
    [
        "plant_id",
        "Plant ID",
        "PlantNo.",
        "Sample ID",
        "tree",
        "Nº de planta",
        "Pflanzennummer",
        "Árbol",
        "植株编号",
    ],
)
def test_plant_column_synonyms_define_groups(heading):
    assert load_groups(**{heading: "ppqqrrss"}) == list("ppqqrrss")


@pytest.mark.parametrize("heading", ["plant height", "leaf_area", "Stock"])
def test_unrecognised_replicate_column_is_reported(heading, caplog):
    assert load_groups(**{heading: "11223344"}) == [None] * 8
    assert repr(heading) in caplog.text


@pytest.mark.parametrize(
    "heading", ["genotype", "Cultivar", "Tratamiento", "scan_date", "Messdatum", "dpi", "Year"]
)
def test_diagnosis_groups_separate_equal_plant_numbers(heading):
    assert [get_diagnosis_group({heading: cell, "plant": "1"}) for cell in "xy"] == ["x/1", "y/1"]


def test_diagnosis_groups_ignore_leaf_level_columns_and_time_of_day():
    rows = [
        {"plant": plant, "date": f"2026-05-04 10:0{n}:00", "leaf": n, "notes": n, "SPAD": n, "label": n}
        for plant, n in [("7", "1"), ("7.0", "2")]
    ]
    assert {get_diagnosis_group(row, "north.csv") for row in rows} == {"north.csv/2026-05-04/7"}


def test_plant_groups_span_dates():
    assert load_groups(plant="ppqqrrss", date="12121212") == list("ppqqrrss")


def test_one_hot_labels_are_decoded():
    data = load_dataset(build_table_rows(sano="10001", roya="01001", mildiu="00110", irrigated="11011"))
    assert [sample.label for sample in data.samples] == ["sano", "roya", "mildiu", "mildiu"]
    assert data.samples[0].columns == {"irrigated": "1"}
    assert "sano and roya" in data.problems[0].reason


@pytest.mark.parametrize(
    "values",
    [[1.2 + n / 7 for n in range(8)], [n / 7 for n in range(20)] * 3, range(30, 90, 3)],
    ids=range(3),
)
def test_numeric_trait_is_rejected(values):
    with pytest.raises(LeafdxError, match="'SPAD' is a numeric trait"):
        load_dataset(build_table_rows(SPAD=values), label_column="spad")


@pytest.mark.parametrize("grades", [[0, 0.5, 1, 1.5, 2, 3], [0, 5, 10, 25, 50, 75], range(20)], ids=range(3))
def test_grades_and_class_numbers_are_classes(grades):
    assert [sample.label for sample in load_dataset(build_table_rows(label=grades)).samples] == list(
        map(str, grades)
    )


def test_unused_photo_column_is_reported(caplog):
    assert load_dataset(build_table_rows(Foto=["1.jpg", "2.jpg"], label="ab")).kind == "spectra"
    assert "'Foto'. The spectra are used" in caplog.text


def test_plant_numbers_are_scoped_by_table():
    paths = [build_table_rows(plant="11").rename(name) for name in ("north.csv", "south.csv")]
    assert [sample.group for sample in read_samples(paths)] == ["north.csv/1"] * 2 + ["south.csv/1"] * 2


def test_integer_and_float_spellings_are_one_class():
    samples = load_dataset(build_table_rows(label=["0", "1", "0.0", "1.0", "1.5"])).samples
    assert [sample.label for sample in samples] == ["0", "1", "0", "1", "1.5"]


def test_upload_decodes_one_hot_labels_only_for_training():
    content = build_table_rows(sano="10101", roya="01011").read_bytes()
    samples = read_samples_from_bytes("t.csv", content, for_training=True)
    assert [sample.label for sample in samples] == ["sano", "roya", "sano", "roya", None]
    assert "sano and roya" in samples[-1].error
    samples = read_samples_from_bytes("t.csv", content, for_training=True, default_label="rust")
    assert {(sample.label, sample.error) for sample in samples} == {("rust", "")}
    assert {(s.label, s.error, *s.columns) for s in read_samples_from_bytes("t.csv", content)} == {
        (None, "", "sano", "roya")
    }


def test_upload_rejects_numeric_trait_only_for_training():
    content = build_table_rows(SPAD=[1.2 + n / 7 for n in range(8)]).read_bytes()
    (sample,) = read_samples_from_bytes("t.csv", content, label_column="spad", for_training=True)
    assert sample.source is None and "'SPAD' is a numeric trait" in sample.error
    assert [s.error for s in read_samples_from_bytes("t.csv", content, label_column="spad")] == [""] * 8


@pytest.mark.parametrize("columns", [{"Foto": ["img/1.jpg", "img/2.jpg", "3.jpg"]}, {"image_id": "123"}])
def test_expected_kind_selects_photos_or_bands(columns):
    photos = [write_file(f"img/{number}.jpg") for number in (1, 2)]
    path = build_table_rows(**columns, label="abb", plant="pqr")
    samples = read_samples(path, kind="photos")
    assert [(s.source, s.label, s.group) for s in samples] == list(
        zip([*photos, None], "abb", "pqr", strict=True)
    )
    assert samples[0].columns == {"label": "a", "plant": "p"}
    assert [len(sample.source.values) for sample in read_samples(path, kind="spectra")] == [16] * 3
    assert [sample.source for sample in load_dataset(path, preferred_kind="photos").samples] == photos


def test_plant_numbers_in_spectra_table_are_not_photo_identifiers():
    write_file("img/1.jpg")
    with pytest.raises(LeafdxError, match="the input holds spectra"):
        read_samples(build_table_rows(plant="11"), kind="photos")
