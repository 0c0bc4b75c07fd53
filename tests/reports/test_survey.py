"""Incidence, severity and the unanswered share, as statistics and in the diagnosis report."""

import html
import re

import pytest

from leafdx.api.training import train
from leafdx.data.results import Result
from leafdx.data.samples import Dataset, Sample
from leafdx.reports.diagnosis import write_diagnosis_report
from leafdx.spectra.simulated import simulated_samples, write_spectra_table
from leafdx.surveys.summary import Incidence, SurveySummary


@pytest.fixture(scope="module")
def model():
    return train(Dataset("spectra", simulated_samples(3, 2, conditions=("healthy", "brown spot"))), "svm")


def create_results(count, status, diagnosis=None, area=None, **columns):
    return [Result("leaf.jpg", status, diagnosis, affected_percent=area, columns=columns)] * count


def render_report(model, results, tmp_path, by=()):
    path = tmp_path / "report.html"
    write_diagnosis_report(model, [(Sample(result.input, None), result) for result in results], path, by)
    return path.read_text("utf-8")


def parse_key_figures(page):
    return dict(re.findall(r"<dt>(.*?)</dt><dd>(.*?)</dd>", page))


def parse_tables(page, title):
    """Return each table of the section ``title`` as {first cell: {heading: cell}}."""
    section = page.split(f"<h2>{title}</h2>")[1].split("</section>")[0]
    tables = []
    for table in section.split("<table>")[1:]:
        header, *rows = (
            [html.unescape(cell) for cell in re.findall(r"<t[dh][^>]*>(.*?)</t[dh]>", row)]
            for row in re.findall(r"<tr>(.*?)</tr>", table)
        )
        tables.append({row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in rows})
    return tables


def test_unanswered_statuses_widen_incidence_bounds():
    summary = SurveySummary()
    for result in create_results(1, "ok", "rust") + create_results(3, "ok", "healthy"):
        summary.add_result(result)
    assert summary.compute_incidence(["rust"]) == Incidence(1, 0.25, 0.25, 0.25)
    for status in ("uncertain", "unknown", "not_a_leaf", "error"):
        summary.add_result(Result("leaf.jpg", status, best_match="rust"))
    assert summary.compute_incidence(["rust"]) == Incidence(1, 0.25, 1 / 8, 5 / 8)
    assert summary.unanswered_fraction == 0.5
    assert summary.compute_severity() is None


def test_severity_includes_healthy_leaves(model, tmp_path):
    results = [
        *create_results(1, "ok", "brown spot", 9.7, genotype="resistant"),
        *create_results(11, "ok", "healthy", 0.1, genotype="resistant"),
        *create_results(12, "ok", "brown spot", 2.0, genotype="susceptible"),
    ]
    statistics = parse_tables(render_report(model, results, tmp_path, ["genotype"]), "By genotype")[0]
    assert {name: (row["incidence"], row["mean severity"]) for name, row in statistics.items()} == {
        "resistant": ("8.3%", "0.9%"),
        "susceptible": ("100.0%", "2.0%"),
    }


def test_report_includes_unanswered_fraction_and_bounds(model, tmp_path):
    results = [
        *create_results(8, "ok", "healthy", 0.0, field="north"),
        *create_results(12, "unknown", None, 10.0, field="north"),
        *create_results(5, "uncertain", field="south"),
    ]
    page = render_report(model, results, tmp_path, ["field"])
    statistics = parse_tables(page, "By field")[0]
    assert list(statistics["north"].values()) == [
        "20",
        "0",
        "0.0%",
        "0.0–32.4%",
        "60.0%",
        "0.0–60.0%",
        "6.0%",
        "20",
    ]
    assert list(statistics["south"].values()) == ["5", "0", "-", "-", "100.0%", "0.0–100.0%", "-", "0"]
    key_figures = parse_key_figures(page)
    assert [key_figures[name] for name in ("Incidence", "Unanswered", "Possible range")] == [
        "0.0%",
        "68.0%",
        "0.0–68.0%",
    ]


def test_breakdown_includes_per_disease_incidence(model, tmp_path):
    results = [
        *create_results(2, "ok", "rust", genotype="A", site="hill"),
        *create_results(1, "ok", "brown spot", genotype="A", site="valley"),
        *create_results(1, "unknown", genotype="A", site="valley"),
    ]
    page = render_report(model, results, tmp_path, ["genotype", "site", "Genotype"])
    assert re.findall("<h2>By (.*?)</h2>", page) == ["genotype", "site"]
    assert parse_tables(page, "By genotype")[1] == {
        "A": {"unanswered": "25.0%", "rust": "66.7% (50.0–75.0%)", "brown spot": "33.3% (25.0–50.0%)"}
    }
    assert parse_tables(page, "By site")[0]["valley"]["possible range"] == "50.0–100.0%"


def test_breakdown_splits_diseases_and_clusters_plants(model, tmp_path):
    results = [
        *create_results(5, "ok", "rust+scab", site="hill", plant="1"),
        *create_results(5, "ok", "healthy", site="hill", plant="2"),
    ]
    statistics, diseases, _ = parse_tables(render_report(model, results, tmp_path, ["site"]), "By site")
    assert statistics["hill"]["95% interval"] == "9.5–90.5%"  # Wilson's interval for 1 of 2
    assert diseases["hill"] == {"unanswered": "0.0%", "rust": "50.0% (50.0%)", "scab": "50.0% (50.0%)"}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--by", "plant", "--by", "label"], ["plant", "label"]),
        (["--by", "plant, label"], ["plant", "label"]),
    ],
)
def test_cli_accepts_multiple_by_columns(arguments, expected, cli, model, tmp_path):
    model.save(tmp_path / "model.leafdx")
    table = write_spectra_table(simulated_samples(1, 1, seed=1), tmp_path / "scans.csv")
    cli("diagnose", table, "-m", tmp_path / "model.leafdx", "-o", tmp_path / "report.html", *arguments)
    assert re.findall("<h2>By (.*?)</h2>", (tmp_path / "report.html").read_text("utf-8")) == expected


def test_by_accepts_column_name_with_comma(model, tmp_path):
    results = create_results(1, "ok", "healthy", **{"site, year": "hill"})
    assert "<h2>By site, year</h2>" in render_report(model, results, tmp_path, "site, year")


def test_report_omits_incidence_without_healthy_class(tmp_path):
    samples = simulated_samples(3, 2, conditions=("powdery mildew", "brown spot"))
    page = render_report(
        train(Dataset("spectra", samples), "svm"), create_results(2, "ok", "brown spot"), tmp_path
    )
    assert parse_key_figures(page) == {"Results": "2", "Unanswered": "0.0%"}
    assert "--healthy-class" in page


def test_report_accepts_empty_results(model, tmp_path):
    assert "0 results" in render_report(model, [], tmp_path)
