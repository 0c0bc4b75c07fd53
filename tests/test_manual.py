"""The manual's examples run on the demo's files and give the output that it describes; its links resolve."""

import ast
import contextlib
import csv
import doctest
import importlib
import io
import json
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import leafdx

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
DOCTEST_MODULES = [
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "src").rglob("*.py"))
    if re.search(r"^\s*>>> (?!.*\+SKIP)", path.read_text("utf-8"), re.MULTILINE)
]


def iter_examples(page):
    """Yield Python blocks as source, and the `leafdx` lines of `sh` blocks as argument lists."""
    for language, text in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            yield text
        elif language == "sh":
            lines = text.replace("\\\n", " ").splitlines()
            yield from (shlex.split(line, comments=True)[1:] for line in lines if line.startswith("leafdx "))


def run_example(example, page, cli):
    """Run one example in the working directory, and return its standard output."""
    if isinstance(example, str):
        with contextlib.redirect_stdout(io.StringIO()) as stdout:
            exec(compile(example, str(page), "exec"), {"__name__": "__main__"})
        return stdout.getvalue()
    return cli(*example).stdout


def read_rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def get_class_counts(examples_per_class):
    return {path.name: examples_per_class for path in Path("leafdx-demo/leaves").iterdir()}


def assert_matches_directories(rows):
    """Assert that each of the eight unseen photos has its directory's name as its best match."""
    assert len(rows) == 8
    assert [row["best_match"] for row in rows] == [Path(row["input"]).parent.name for row in rows]


def verify_readme(output):
    assert_matches_directories(read_rows("results.csv"))


def verify_cli(output):
    info, _ = json.JSONDecoder().raw_decode(output, output.index("{"))
    assert info["classes"] == get_class_counts(5)
    with zipfile.ZipFile("small.leafdx") as archive:
        assert [name for name in archive.namelist() if name.endswith(".jpg")] == []


def verify_python(output):
    for result in leafdx.diagnose("leafdx-demo/unseen", "leafdx-demo/leaves.leafdx"):
        assert f"{result.input} {result.status} {result.diagnosis} {result.confidence}\n" in output
    class_counts, probabilities = map(ast.literal_eval, re.findall(r"^\{.*\}$", output, re.MULTILINE)[:2])
    assert class_counts == get_class_counts(7)
    assert max(probabilities, key=probabilities.get) == min(class_counts)
    assert sum(probabilities.values()) == pytest.approx(1, abs=1e-3)


def verify_photos(output):
    assert_matches_directories(read_rows("results.csv"))
    assert len([path for path in Path("pictures").rglob("*") if path.is_file()]) == 8
    assert leafdx.info("leaves.leafdx")["classes"] == get_class_counts(7)
    assert leafdx.info("helped.leafdx")["classes"] == get_class_counts(5)


def verify_results(output):
    assert len(re.findall(r"\.jpg\W+ok\W+rust\b", output)) == 2


def verify_starter_model(output):
    assert re.findall(r"\.jpg\W+(\w+)", output) == ["unknown", "unknown"]


def verify_export(output):
    (result,) = leafdx.diagnose("leafdx-demo/unseen/rust/rust-1-01.jpg", "leafdx-demo/leaves.leafdx")
    probability = re.search(rf"^{result.status} rust (\S+)$", output, re.MULTILINE)[1]
    assert float(probability) == pytest.approx(result.probabilities["rust"], abs=1e-3)
    assert Path("leaves.onnx").stat().st_size == pytest.approx(28e6, rel=0.2)


def verify_phone(output):
    assert json.loads(Path("phone-app/model.json").read_bytes())["classes"] == sorted(get_class_counts(5))
    sizes = [path.stat().st_size for path in Path("phone-app").rglob("*")]
    assert max(sizes) <= 2.1e6 and sum(sizes) < 50e6


def verify_large_surveys(output):
    rows = read_rows("survey.csv")
    assert_matches_directories(rows)
    assert_matches_directories(list(map(json.loads, Path("survey.jsonl").read_text("utf-8").splitlines())))
    assert "".join(f"{row['status']}\n" for row in rows) in output


def verify_evaluating(output):
    scores = json.loads(Path("evaluation.json").read_bytes())["results"]
    assert [(score["shots"], score["episodes"]) for score in scores] == [(1, 10), (3, 10)]
    printed_values = re.search(r"^([\d.]+) [(\[]([\d.]+), ([\d.]+)[)\]]$", output, re.MULTILINE).groups()
    expected_values = [scores[1]["balanced_accuracy"], *scores[1]["balanced_accuracy_interval"]]
    assert list(map(float, printed_values)) == pytest.approx(expected_values, abs=1e-3)


def verify_inputs(output):
    original, converted = (
        [result.probabilities for result in leafdx.diagnose(table, "leafdx-demo/scans.leafdx")]
        for table in ("leafdx-demo/scans/train.csv", "clean.xlsx")
    )
    assert converted == original


def verify_spectra(output):
    assert "(120, 125)\n" in output
    for row in read_rows("leafdx-demo/scans/unseen.csv"):
        assert re.search(rf"{row['plant']}\W+\w+\W+{row['label']}", output), row["plant"]


def verify_surveys(output):
    results, summary = read_rows("results.csv"), read_rows("summary.csv")
    severities = np.reshape([float(row["affected_percent"] or "nan") for row in results], (3, 3, 8))
    expected_audpcs = np.trapezoid(np.nanmean(severities, axis=2), dx=14)
    assert [float(row["audpc"]) for row in summary[2::3]] == pytest.approx(expected_audpcs, abs=1e-3)
    assert re.findall(r"^(\w+) (\d) ", output, re.MULTILINE) == [
        ("Alder", "1"),
        ("Birch", "2"),
        ("Cedar", "3"),
    ]
    assert "scale-bar" in Path("summary.html").read_text("utf-8")
    features = json.loads(Path("trial.geojson").read_bytes())["features"]
    assert (len(features), features[0]["geometry"]["coordinates"]) == (72, [5, 52])


def verify_lstm(output):
    best_position, cost = re.search(r"^\[([^\]]+)\] ([\d.e-]+)$", output, re.MULTILINE).groups()
    offsets = np.array(best_position.split(), float) - 1
    assert np.abs(offsets).max() < 0.05
    assert float(cost) == pytest.approx((offsets**2).sum(), abs=1e-7)


def verify_measuring(output):
    rows, graded_rows = read_rows("leaves.csv"), read_rows("graded.csv")
    assert [int(row["lesion_count"]) > 0 for row in rows] == [False] + 5 * [True]
    for row, graded_row in zip(rows, graded_rows, strict=True):
        assert "{leaf} {leaf_area_cm2} {lesion_count} {grade}\n".format_map(row) in output
        assert float(graded_row["leaf_area_cm2"]) == pytest.approx(float(row["leaf_area_cm2"]), rel=0.02)
    assert len(list(Path("measured").iterdir())) == 1


# By page stem. Each gets the page's standard output, and runs in the directory that its examples wrote to.
def verify_traits(output):
    rows = read_rows("traits.csv")
    water = [
        np.mean([float(row["predicted_water"]) for row in rows if row["label"] == name])
        for name in ("brown spot", "deep green")
    ]
    assert water == pytest.approx([70 * 0.72, 70 * 1.18], abs=5)
    assert "RMSECV" in output and "predicted_water_high" in output


VERIFIERS = {
    "README": verify_readme,
    "cli": verify_cli,
    "evaluating": verify_evaluating,
    "export": verify_export,
    "inputs": verify_inputs,
    "large-surveys": verify_large_surveys,
    "lstm": verify_lstm,
    "measuring": verify_measuring,
    "phone": verify_phone,
    "photos": verify_photos,
    "python": verify_python,
    "results": verify_results,
    "spectra": verify_spectra,
    "starter-model": verify_starter_model,
    "surveys": verify_surveys,
    "traits": verify_traits,
}
EXAMPLE_PAGES = [page for page in PAGES if any(iter_examples(page))]


@pytest.fixture(scope="module")
def demo(tmp_path_factory, cli):
    """The directory that `leafdx demo` ran in, and its standard output."""
    directory = tmp_path_factory.mktemp("demo")
    return directory, cli("demo", cwd=directory).stdout


def test_demo_labels_synthetic_data_and_rejects_nonempty_directory(demo, cli):
    directory, output = demo
    for expected_text in ("drawings, not photos", "Simulated", "leafdx train", "report.html", "AUDPC"):
        assert expected_text in output
    assert len(re.findall(r"\bok\b", output)) >= 16
    (directory / "mine").mkdir()
    (directory / "mine" / "README.txt").write_text("my notes")
    assert "already holds" in cli("demo", "-o", "mine", cwd=directory, status=2).stderr


@pytest.mark.parametrize("page", EXAMPLE_PAGES, ids=lambda page: page.stem)
def test_examples_give_documented_output(page, demo, cli, tmp_path):
    shutil.copytree(demo[0] / "leafdx-demo", tmp_path / "leafdx-demo")
    with contextlib.chdir(tmp_path):
        output = "".join(run_example(example, page, cli) for example in iter_examples(page))
        if page.stem in VERIFIERS:
            VERIFIERS[page.stem](output)


def test_every_verifier_has_a_page_with_examples():
    assert VERIFIERS.keys() <= {page.stem for page in EXAMPLE_PAGES}


@pytest.mark.parametrize("module_name", DOCTEST_MODULES)
def test_doctests_pass(module_name):
    results = doctest.testmod(importlib.import_module(module_name))
    assert results.attempted > 0
    assert results.failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", BLOCK.sub("", page.read_text("utf-8"))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], (
                link
            )
