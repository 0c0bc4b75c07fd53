"""Trait values are read as people type them."""

import pytest

from leafdx import LeafdxError
from leafdx.data.samples import Sample
from leafdx.inputs.datasets import load_dataset
from leafdx.inputs.target_columns import MAX_TRAIT_COUNT, assign_targets


def parse_cells(*cells):
    samples = [Sample(f"t.csv#{row}", None, columns={"N": cell}) for row, cell in enumerate(cells, 1)]
    return [sample.targets.get("N") for sample in assign_targets(samples, "N")]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["4,5", " 3.25 ", "−1", "1e-3", "12 %", "0"], [4.5, 3.25, -1, 0.001, 12, 0]),
        (["1,250", "980", "12,400"], [1250, 980, 12400]),
        (["1.250", "980,5", "1.300,5"], [1250, 980.5, 1300.5]),
        (["1,250", "1,300.5"], [1250, 1300.5]),
        (["4.125", "91.331", "70.512", "150"], [4.125, 91.331, 70.512, 150]),
        (["4,125", "5", "3,750"], [4.125, 5, 3.75]),
        (["1.250", "0.980", "300"], [1.25, 0.98, 300]),
    ],
)
def test_numbers_are_parsed(cells, expected):
    assert parse_cells(*cells) == expected


@pytest.mark.parametrize(
    "cell", ["", "NA", "n.d.", "N/A", "#N/A", "nan", "-", "–", "?", ".", "#DIV/0!", "-9999"]
)
def test_missing_marker_is_blank(cell):
    assert parse_cells("4.5", cell) == [4.5, None]


@pytest.mark.parametrize("cell", ["high", "<0.5", "3-4", "4.5 mg", "inf", "1e30", "4,5,6"])
def test_other_text_is_refused_with_its_row(cell):
    with pytest.raises(LeafdxError, match=r"t\.csv#2 has .* in the column 'N'; expected a number"):
        parse_cells("4.5", cell)


def test_names_match_headings_in_any_case_and_with_commas():
    columns = {"N (%, dry)": "4", "Water": "80", "site": "a"}
    (sample,) = assign_targets([Sample("a", None, columns=columns)], "n (%, dry), water")
    assert (sample.targets, sample.columns) == ({"N (%, dry)": 4, "Water": 80}, {"site": "a"})


def test_missing_empty_and_excess_columns_are_refused(frame):
    with pytest.raises(
        LeafdxError, match=r"no column 'sugar'\. The columns are: plant, site, nitrogen, water"
    ):
        load_dataset(frame, target="sugar")
    with pytest.raises(LeafdxError, match="'water' has no values"):
        load_dataset(frame.assign(water=None), target="water")
    columns = {f"t{index}": "1" for index in range(MAX_TRAIT_COUNT + 1)}
    with pytest.raises(LeafdxError, match=f"the limit is {MAX_TRAIT_COUNT}"):
        assign_targets([Sample("a", None, columns=columns)], list(columns))


def test_blank_rows_are_skipped_without_a_problem(frame):
    frame.loc[:9, "nitrogen"] = None
    dataset = load_dataset(frame, target="nitrogen")
    assert [sample.targets["nitrogen"] for sample in dataset.samples] == frame.nitrogen[10:].tolist()
    assert dataset.problems == []


def test_target_column_is_no_label(frame):
    samples = load_dataset(frame.rename(columns={"water": "disease"}), target="disease").samples
    assert [(each.label, each.targets["disease"]) for each in samples] == [(None, v) for v in frame.water]


def test_averaged_scans_get_the_mean_value(frame):
    frame.loc[1, "nitrogen"] = None
    samples = load_dataset(frame.assign(leaf=1, site="a"), target="nitrogen,water", average=True).samples
    assert samples[0].targets == pytest.approx(
        {"nitrogen": frame.nitrogen[0], "water": frame.water[:2].mean()}
    )


def test_directory_of_tables_needs_no_classes(frame, tmp_path):
    frame[:30].to_csv(tmp_path / "a.csv", index=False)
    frame[30:].to_csv(tmp_path / "b.csv", index=False, sep=";", decimal=",")
    samples = load_dataset(tmp_path, target="nitrogen").samples
    assert [sample.targets["nitrogen"] for sample in samples] == frame.nitrogen.tolist()


def test_ungrouped_replicates_are_named(frame, caplog):
    frame = frame.rename(columns={"plant": "jar"}).assign(nitrogen=frame.nitrogen[::2].repeat(2).to_numpy())
    load_dataset(frame, target="nitrogen")
    assert "'jar' has 40 repeated values, each with one trait value" in caplog.text


@pytest.mark.parametrize(("column", "is_class"), [("site", True), ("plant", False), ("water", False)])
def test_label_column_of_identifiers_or_measurements_is_no_class(frame, column, is_class):
    samples = load_dataset(frame.assign(label=frame[column]), target="nitrogen").samples
    assert [sample.label for sample in samples] == (frame.site.tolist() if is_class else [None] * 80)
