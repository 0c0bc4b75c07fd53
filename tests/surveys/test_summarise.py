"""`summarise`, against values that are computed by hand or with SciPy."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas
import pytest
from scipy.stats import binomtest

import leafdx
from leafdx.surveys import trial_reading
from leafdx.tables.writers import write_rows

pytestmark = pytest.mark.usefixtures("temporary_working_directory")
HEADER = ["input", "status", "diagnosis", "affected_percent", "genotype", "plant", "date"]
TRIAL = [
    ["a.jpg", "ok", "healthy", 0.0, "G10", "1", "2025-06-01"],
    ["b.jpg", "ok", "rust", 4.0, "G10", "2", "2025-06-01"],
    ["c.jpg", "ok", "rust+scab", 10.5, "G10", "1", "2025-06-11"],
    ["d.jpg", "ok", "scab", 1.5, "G10", "2", "2025-06-11"],
    ["e.jpg", "ok", "healthy", 0.0, "G10", "3", "2025-06-11"],
    ["f.jpg", "unknown", None, 20.0, "G10", "4", "2025-06-11"],
    ["g.jpg", "error", None, None, "G10", "5", "2025-06-11"],
    ["h.jpg", "ok", "rust", 12.0, "G10", "1", "2025-07-01"],
    ["i.jpg", "ok", "healthy", 0.0, "G2", "1", "2025-06-01"],
    ["j.jpg", "uncertain", None, None, "G2", "1", "2025-06-11"],
    ["k.jpg", "ok", "rust", 3.0, "G2", "1", "2025-07-01"],
]


def write_table(rows=TRIAL, header=HEADER, path="results.csv"):
    write_rows(header, rows, path)
    return path


def write_samples(diagnoses, path="results.csv", **columns):
    """Write answered rows; each keyword is a further column."""
    cells = zip(diagnoses, *columns.values(), strict=True)
    rows = [[f"{index}.jpg", "ok", *row] for index, row in enumerate(cells)]
    return write_table(rows, ["input", "status", "diagnosis", *columns], path)


def get_column(rows, name):
    return [row[name] for row in rows]


def get_interval(row):
    return row["incidence_percent_low"], row["incidence_percent_high"]


def compute_wilson_interval(case_count, sample_count):
    interval = binomtest(case_count, sample_count).proportion_ci(method="wilson")
    return pytest.approx((100 * interval.low, 100 * interval.high), abs=1e-3)


def summarise_times(cells, heading="date", **options):
    path = write_samples(["healthy"] * len(cells), affected_percent=[1] * len(cells), **{heading: cells})
    return leafdx.summarise(path, time=heading, **options)


def test_statistics_match_manual_calculation():
    rows = leafdx.summarise(write_table(), "genotype", time="date")
    expected_columns = {
        "genotype": ["G2"] * 3 + ["G10"] * 3,
        "date": ["2025-06-01", "2025-06-11", "2025-07-01"] * 2,
        "sample_count": [1, 1, 1, 2, 5, 1],
        "unanswered_percent": [0, 100, 0, 0, 40, 0],
        "incidence_percent": [0, None, 100, 50, 66.6667, 100],
        "possible_percent_low": [0, 0, 100, 50, 40, 100],
        "possible_percent_high": [0, 100, 100, 50, 80, 100],
        "incidence_rust_percent": [0, None, 100, 50, 33.3333, 100],
        "incidence_scab_percent": [0, None, 0, 0, 66.6667, 0],
        "mean_severity_percent": [0, None, 3, 2, 8, 12],
        "audpc": [0, None, 30 * 3 / 2, 0, 10 * (2 + 8) / 2, 50 + 20 * (8 + 12) / 2],
        "incidence_audpc": [0, None, 1500, 0, 583.3333, 2250],
        "rank": [1, 1, 1, 2, 2, 2],
    }
    assert {name: get_column(rows, name) for name in expected_columns} == expected_columns
    assert get_interval(rows[4]) == compute_wilson_interval(2, 3)
    assert get_interval(rows[1]) == (None, None)


def test_interval_counts_plants_whose_leaves_agree_once():
    diagnoses, plants = ["rust"] * 30 + ["healthy"] * 70, np.repeat(range(10), 10).tolist()
    (independent,) = leafdx.summarise(write_samples(diagnoses))
    assert get_interval(independent) == compute_wilson_interval(30, 100)
    for columns, options in (
        ({"Tree no.": plants}, {}),
        ({"plot": plants, "plant": [1] * 100}, {}),
        ({"plant": plants, "date": ["2025-06-01", "2025-07-01"] * 50}, {}),
        ({"stake": plants}, {"plant_column": "stake"}),
    ):
        (row,) = leafdx.summarise(write_samples(diagnoses, **columns), **options)
        assert (row["plant_count"], get_interval(row)) == (10, compute_wilson_interval(3, 10))


def test_interval_covers_incidence_of_correlated_leaves():
    rng = np.random.default_rng(0)
    is_diseased = rng.random((300, 8, 6)) < rng.beta(0.6, 1.4, (300, 8, 1))  # the mean is 0.3
    surveys, plants, _ = np.indices(is_diseased.shape).reshape(3, -1).tolist()
    path = write_samples(
        np.where(is_diseased.ravel(), "rust", "healthy").tolist(), site=surveys, plant=plants
    )
    intervals = list(map(get_interval, leafdx.summarise(path, "site")))
    assert np.mean([low <= 30 <= high for low, high in intervals]) >= 0.95
    assert np.mean([high - low for low, high in intervals]) < 50


@pytest.mark.parametrize("suffix", [".tsv", ".jsonl", ".xlsx"])
def test_formats_and_dataframe_give_same_summary(suffix):
    expected = leafdx.summarise(write_table(), "genotype", time="date")
    parts = [write_table(TRIAL[:4], path=f"first{suffix}"), write_table(TRIAL[4:], path=f"second{suffix}")]
    assert leafdx.summarise([*parts, parts[0]], "genotype", time="date") == expected
    frame = pandas.read_csv("results.csv", parse_dates=["date"])
    assert leafdx.summarise(frame, ["genotype"], time="date") == expected


def test_resaved_table_gives_same_summary():
    expected = leafdx.summarise(write_table(), "genotype", time="date")
    lines = ["Trial 2025;;;", "", "Input;Status;Diagnosis;Affected percent;genotype;plant;date"]
    for index, (name, status, diagnosis, area, genotype, plant, day) in enumerate(TRIAL):
        area = "NA" if area is None else f"{area}%".replace(".", ",")
        day = ".".join(reversed(day.split("-")))
        genotype = f"{genotype.lower()} " if index in (1, 9) else genotype
        lines.append(";".join([name, status.upper(), diagnosis or "", area, genotype, plant, day]))
    Path("edited.csv").write_text("\r\n".join([*lines, ";;;", "Mean;;;5,6", "Checked by JS"]), "utf-8-sig")
    assert leafdx.summarise("edited.csv", "Genotype", time="Date") == expected


def test_best_match_replaces_deleted_diagnosis_column():
    header = [name.replace("diagnosis", "best_match") for name in HEADER]
    assert leafdx.summarise(write_table(header=header)) == leafdx.summarise(write_table())


def test_edited_status_and_missing_keys_are_not_hidden(caplog):
    rows = [
        ["a.jpg", "excluded", "healthy", None, "A", "1", "2025-06-01"],
        ["b.jpg", "ok", None, None, "A", "1", "2025-06-01"],
        ["c.jpg", "ok", "healthy", 0, None, "1", "NA"],
    ]
    table = leafdx.summarise(write_table(rows), "genotype", time="date")
    assert [list(row.values())[:5] for row in table] == [
        ["A", "2025-06-01", 2, 0, 100],
        [None, None, 1, 1, 0],
    ]
    assert "'excluded'" in caplog.text
    assert "1 results have no date" in caplog.text


def test_alleles_and_derived_columns_define_groups():
    path = write_samples(["healthy"] * 4, genotype=["AA", "Aa", "aa", "AA"])
    assert get_column(leafdx.summarise(path, "genotype"), "sample_count") == [2, 1, 1]
    rows = [[name, "ok", "healthy"] for name in ("farm/north/1.jpg", r"C:\farm\north\2.jpg", "south/1.jpg")]
    table = leafdx.summarise(write_table(rows, HEADER[:3], "june.csv"), "table,folder")
    assert [list(row.values())[:3] for row in table] == [["june", "north", 2], ["june", "south", 1]]


def test_healthy_class_is_required_for_overall_incidence(caplog):
    path = write_samples(["H", "H", "H", "rust"])
    (row,) = leafdx.summarise(path)
    assert (row["incidence_percent"], row["incidence_rust_percent"]) == (None, 25)
    assert "--healthy-class" in caplog.text
    assert leafdx.summarise(path, healthy_class="h")[0]["incidence_percent"] == 25
    assert leafdx.summarise(path, healthy_class="healthy")[0]["incidence_percent"] == 100
    with pytest.raises(leafdx.LeafdxError, match="'X' is not a class"):
        leafdx.summarise(path, healthy_class="X")


def test_measured_leaves_are_clustered_by_picture():
    header = ["input", "leaf", "status", "x0", "affected_percent", "lesion_count"]
    rows = [
        *(["a.png", leaf, "ok", 0, 6.0, 3] for leaf in (1, 2)),
        *(["b.png", leaf, "ok", 0, 0.0, 0] for leaf in (1, 2)),
        ["c.png", None, "not_a_leaf", None, None, None],
    ]
    path = write_table(rows, header, "leaves.csv")
    (row,) = leafdx.summarise(path)
    assert (row["unanswered_percent"], row["incidence_percent"], row["mean_severity_percent"]) == (20, 50, 3)
    assert get_interval(row) == compute_wilson_interval(1, 2)
    (row,) = leafdx.summarise([path, write_samples(["rust"] * 3 + ["healthy"], affected_percent=[50] * 4)])
    assert (row["sample_count"], row["incidence_percent"], row["mean_severity_percent"]) == (4, 75, 3)


def test_ranking_uses_common_period_and_shares_ties():
    points = [("full", 0, 0), ("full", 10, 4), ("full", 20, 50), ("short", 0, 0), ("short", 10, 6)]
    points += [("tied", 0, 2), ("tied", 10, 2), ("single", 0, 0)]
    genotypes, days, areas = zip(*points, strict=True)
    path = write_samples(["healthy"] * 8, genotype=genotypes, day=days, affected_percent=areas)
    ranks = {row["genotype"]: row["rank"] for row in leafdx.summarise(path, "genotype", time="day")}
    assert ranks == {"full": 1, "tied": 1, "short": 3, "single": None}


@pytest.mark.parametrize(
    "cells",
    [
        ("03/06/2025", "30/06/2025"),
        ("6/3/25", "6/30/25"),
        ("03-06-25", "30-06-25"),
        ("3.6.2025", "2025/6/30"),
        ("3rd of June 2025", "Mon, Jun 30, 2025 9:15 PM"),
        ("3 de junio de 2025", "30-Jun-25"),
        ("3. Juni 2025", "2025年6月30日"),
        ("20250603", "45838.5"),
        ("2025:06:03 23:59:00", "2025-06-30T00:15:00+02:00"),
    ],
)
def test_dates_are_read_as_typed(cells):
    rows = summarise_times(cells)
    assert [(row["date"], row["audpc"]) for row in rows] == [("2025-06-03", 0), ("2025-06-30", 27)]


@pytest.mark.parametrize(
    ("heading", "cells", "expected_days"),
    [
        ("dpi", ["14", "7"], 7),
        ("Week", ["1", "3"], 14),
        ("weeks after planting", ["1", "2,5"], 10.5),
        ("time", ["day 7", "week 3"], 14),
        ("hpi", ["0", "36"], 1.5),
    ],
)
def test_durations_are_converted_to_days(heading, cells, expected_days):
    assert get_column(summarise_times(cells, heading), "audpc") == [0, expected_days]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["03/04/2025", "05/04/2025"], "row 2.*ambiguous.*4 March 2025 or 3 April 2025.*--date-order"),
        (["13/04/2025", "04/14/2025"], "mixes day-first and month-first.*row 2.*row 3"),
        (["2025-06-01", "2025-02-30"], "row 3: date is '2025-02-30'"),
        (["2025-06-01", "14"], "row 3: date is '14'"),
        (["25-06-03", "25-06-30"], "ambiguous.*--date-order dmy or ymd"),
        (["3 June"], "with a year"),
    ],
)
def test_invalid_dates_are_rejected(cells, message):
    with pytest.raises(leafdx.LeafdxError, match=message):
        summarise_times(cells)


def test_date_order_resolves_ambiguous_dates():
    for order, expected in (("dmy", "2025-04-03"), ("mdy", "2025-03-04")):
        assert summarise_times(["03/04/2025"], date_order=order)[0]["date"] == expected


def test_invalid_tables_are_rejected(cli, monkeypatch):
    write_table([["a.jpg", "ok", "rust", 140]], HEADER[:4], "range.csv")
    write_table([["a.jpg", "rust"]], ["photo", "label"], "labels.csv")
    write_table([], HEADER, "empty.csv")
    Path("cut.jsonl").write_text('{"status": "ok", "diagnosis": "rust"}\n{"status": "o')
    for arguments, message in (
        (["range.csv"], "row 2: affected_percent is '140'"),
        (["labels.csv"], "is not a table from"),
        (["empty.csv"], "no results"),
        (["cut.jsonl"], "row 2 is not a JSON object"),
        (["missing.csv"], "does not exist"),
        ([write_table(), "--by", "colour"], "no column 'colour'. Its columns are: input,"),
        (["results.csv", "--by", "date", "--time", "date"], "both --by and --time"),
        (["results.csv", "-o", "results.csv"], "is also an input"),
        (["results.csv", "-o", "labels.csv"], "is not replaced"),
    ):
        assert message in cli("summarise", *arguments, status=2).stderr
    monkeypatch.setattr(trial_reading, "MAX_ROW_COUNT", 10)
    assert "over 10 rows" in cli("summarise", "results.csv", status=2).stderr


def test_cli_writes_and_replaces_each_format(cli):
    name = "=<b>$x$"
    path = write_table([[*row[:4], name, *row[5:]] if row[4] == "G2" else row for row in TRIAL])
    arguments = ["summarise", path, "--by", "genotype", "--time", "date"]
    for suffix in ("csv", "xlsx", "jsonl", "html") * 2:
        cli(*arguments, "-o", f"summary.{suffix}")
    expected = leafdx.summarise(path, "genotype", time="date")
    assert list(map(json.loads, Path("summary.jsonl").read_text().splitlines())) == expected
    sheet = openpyxl.load_workbook("summary.xlsx").active
    assert list(map(list, sheet.values)) == [expected.columns, *expected.list_rows()]
    assert sheet["A2"].data_type == "s"
    *_, last_row = csv.DictReader(Path("summary.csv").read_text().splitlines())
    assert last_row["audpc"] == "250.0"
    page = Path("summary.html").read_text("utf-8")
    assert re.findall("<h2>(.*?)</h2>", page) == [
        "Summary",
        "Ranking",
        "Progress curves",
        "By genotype and date",
    ]
    assert "<b>$x$" not in page
    assert "=&lt;b&gt;$x$" in page
    assert ">250.0<" in page
    assert re.search(r"G10 +2025-06-11 +5 +40% +67% \(21-94\) +8.0% +50.0 +2", cli(*arguments).stdout)


@pytest.mark.parametrize("longitudes", [("10.000", "10,018"), ("179.991", "179°59'27.6\"W")])
def test_map_scale_bar_matches_distance(longitudes):
    """At 60 degrees north, 0.018 degrees of longitude are 1,001 m."""
    path = write_samples(["rust", "healthy", "rust"], Lat=[60, 60, None], Lon=[*longitudes, None])
    leafdx.summarise(path, output="map.html")
    page = Path("map.html").read_text("utf-8").split("<h2>Map</h2>")[1]
    assert "2 of 3 samples have a position" in page
    assert ">200 m<" in page
    start, end = re.search(r'id="scale-bar">\s*<path d="M ([\d.]+) \S+\s+L ([\d.]+)', page).groups()
    markers = page.split('id="PathCollection_1"')[1].split('id="PathCollection_2"')[0]
    first, second = re.findall(r'<use [^>]*x="([\d.]+)"', markers) or re.findall(r'd="M ([\d.]+)', markers)
    assert abs(float(second) - float(first)) / (float(end) - float(start)) == pytest.approx(
        1001 / 200, rel=0.01
    )
    assert not re.search(r'(src|href)="http', page)


def test_corrections_replace_status_and_diagnosis():
    rows = [
        ["a.jpg", "ok", "healthy", "rust"],
        ["b.jpg", "unknown", None, "Healthy"],
        ["c.jpg", "ok", "rust", None],
        ["d.jpg", "unknown", None, None],
    ]
    (row,) = leafdx.summarise(write_table(rows, ["input", "status", "diagnosis", "your_label"]))
    assert (row["incidence_rust_percent"], row["unanswered_percent"]) == (66.6667, 25)


def test_trait_means_cover_ok_and_uncertain_rows(caplog):
    header = ["input", "status", "diagnosis", "predicted_n", "predicted_n_low", "predicted_n_high", "site"]
    values = [("ok", 0.00001, "A"), ("uncertain", 0.00002, "A"), ("unknown", 9, "A"), ("error", None, "B")]
    path = write_table([["x", status, None, value, 0, 9, site] for status, value, site in values], header)
    rows = leafdx.summarise(path, "site", output="summary.html")
    assert (
        get_column(rows, "mean_predicted_n") == [0.000015, None]
        and "mean_predicted_n_low" not in rows.columns
    )
    assert get_column(rows, "unanswered_percent") == [66.6667, 100]
    assert get_column(rows, "incidence_percent") == [None, None] and not caplog.records
    page = Path("summary.html").read_text("utf-8")
    assert "1.5e-05" in page and "ncidence" not in page
