import csv
import shutil
import sys

import numpy as np
import pytest

from leafdx.api.reproduction import reproduce
from leafdx.data.samples import Dataset, Sample
from leafdx.experiments import runner
from leafdx.experiments.lstm import experiment as lstm_experiment
from leafdx.experiments.lstm.report import compute_paper_metrics
from leafdx.experiments.photo_study import PhotoStudy, sample_stratified
from leafdx.experiments.siamese import experiment as siamese_experiment
from leafdx.experiments.siamese import published_results
from leafdx.inputs.datasets import load_dataset
from leafdx.runtime.errors import LeafdxError
from leafdx.spectra.simulated import simulated_samples

pytest.importorskip("torchvision")


@pytest.fixture
def minimal_budgets(monkeypatch):
    """Minimize the training budgets, and run the trials in this process."""
    monkeypatch.setattr(runner, "get_cpu_count", lambda: 1)
    for quick_settings in (siamese_experiment.QUICK_SETTINGS, lstm_experiment.QUICK_SETTINGS):
        for name, settings in quick_settings.items():
            minimal = {"steps": 1, "population": 12, "evaluations": 24, "hidden": 2}
            is_lstm = name in ("gradient", "random")
            monkeypatch.setitem(quick_settings, name, minimal if is_lstm else dict.fromkeys(settings, 1))


def read_table(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def double_number(calls, number):
    calls.append(number)
    if number < 0:
        raise KeyboardInterrupt
    return {"twice": np.array([2 * number])}


def test_trials_resume_unless_data_changes(tmp_path):
    calls = []

    def run_numbers(numbers, key="data"):
        trials = [{"number": number} for number in numbers]
        return [
            pair[1] for pair in runner.run_trials(double_number, trials, tmp_path, key, calls, parallel=False)
        ]

    with pytest.raises(KeyboardInterrupt):
        run_numbers([1, 2, -1, 3])
    assert run_numbers([3, 2, 1]) == [{"twice": [6]}, {"twice": [4]}, {"twice": [2]}]
    run_numbers([1], "other data")
    assert calls == [1, 2, -1, 3, 1]


def test_parallel_trials_preserve_order(tmp_path):
    trials = [{"number": number} for number in range(5)]
    assert runner.run_trials(dict, trials, tmp_path, "data") == [(trial, trial) for trial in trials]


def test_fingerprint_depends_on_content_and_labels_only():
    def compute_fingerprint(name="a.jpg", content=b"1", label="rust"):
        return runner.compute_data_fingerprint([Sample(name, content, label)])

    assert compute_fingerprint() == compute_fingerprint(name="moved/a.jpg")
    assert (
        len({compute_fingerprint(), compute_fingerprint(content=b"2"), compute_fingerprint(label="scab")})
        == 3
    )


def test_stratified_samples_are_nested_and_cover_all_classes():
    labels = np.repeat([0, 1, 2], [60, 38, 2])
    small, large = (sample_stratified(np.arange(100), labels, count, seed=0) for count in (10, 50))
    assert np.bincount(labels[small]).tolist() in ([5, 4, 1], [6, 3, 1])
    assert np.bincount(labels[large]).tolist() == [30, 19, 1]
    assert set(small) < set(large)


def test_split_keeps_duplicates_together(drawn_examples):
    samples = load_dataset(drawn_examples).samples
    copies = [Sample(f"copy of {s.name}", s.source.read_bytes(), s.label) for s in samples]
    train, test = PhotoStudy(Dataset("photos", samples + copies), "svm", 0, None).create_split(4, 1)
    assert len(train) == 3 * len(test)
    assert not set(train % len(samples)) & set(test % len(samples))


def test_published_accuracy_lookup_uses_crop_and_size():
    assert published_results.find_matching_crops(["Apple___scab", "Apple___healthy"]) == ["apple"]
    assert published_results.find_matching_crops(["rust"]) == ["apple", "potato"]
    accuracies = [published_results.get_table_2_accuracy("potato", "siamese", n) for n in (90, 91, None)]
    assert accuracies == [0.9129, None, 0.9734]


def test_one_shot_accuracy_excludes_support_photos():
    vectors = np.array([[0.0], [10.0], [1.0], [11.0]])
    assert siamese_experiment.compute_one_shot_accuracy(vectors, np.array([0, 1, 0, 1]), 0) == 1
    assert siamese_experiment.compute_one_shot_accuracy(vectors, np.array([0, 0, 1, 1]), 0) <= 0.5


def test_paper_metrics_treat_diseased_as_positive():
    expected = [0.8, 50 / 55, 30 / 45, 50 / 65, 100 / 120, 0.6005, 30 / 35, 15 / 45, 5 / 55]
    assert compute_paper_metrics(np.array([[30, 15], [5, 50]]), binary=True) == pytest.approx(
        expected, abs=1e-4
    )
    assert compute_paper_metrics(np.array([[3, 0], [1, 0]]), binary=False)[:4] == [0.75, 0.5, 0.5, 0.375]


def test_siamese_command_writes_tables_and_figures(
    minimal_budgets, cli, drawn_examples, drawn_unseen, tmp_path
):
    shutil.copytree(drawn_examples, tmp_path / "data" / "train")
    shutil.copytree(drawn_unseen, tmp_path / "data" / "test")
    (tmp_path / "data" / "train" / "rust" / "empty.jpg").touch()
    arguments = ["reproduce", "siamese", str(tmp_path / "data"), "-o", str(tmp_path / "out")]
    cli(*arguments, status=1)
    rows = {
        (row["Method"], row["Source"]): float(row["All (20)"])
        for row in read_table(tmp_path / "out/table2.csv")
    }
    assert rows["siamese", "paper, apple"] == 0.9803
    assert rows["auto", "leafdx"] > 0.8
    assert {method for method, source in rows if source == "leafdx"} > set(siamese_experiment.QUICK_SETTINGS)
    assert [len(row["Left out"].split("; ")) for row in read_table(tmp_path / "out/table3.csv")] == [2, 1]
    page = (tmp_path / "out/index.html").read_text(encoding="utf-8")
    assert all(f"Figure {number}" in page for number in (3, 7, 8, 9, 10))
    assert "Scaled down" in page


def test_lstm_reports_both_tasks_and_resumes(minimal_budgets, drawn_examples, tmp_path, monkeypatch):
    page = reproduce("lstm", drawn_examples, tmp_path).page.read_text(encoding="utf-8")
    assert all(f"Figure {number}" in page for number in (3, 4, "5a", "6b", "7b"))
    assert "too few plants or photos for distinct training percentages" in page
    rows = read_table(tmp_path / "table2.csv")
    assert [row["Accuracy"] for row in rows if row["Method"] == "Paper: LSTM + SI-BMO"] == ["0.944262"]
    methods = [row["Method"] for row in read_table(tmp_path / "table2-all-classes.csv")]
    assert methods == ["cnn", "lgp-svm", "dbn", "gru", "LSTM + SI-BMO"]
    assert len(read_table(tmp_path / "figures5-7.csv")) == 2 * 2 * 6 * 4
    (tmp_path / "table2.csv").unlink()
    monkeypatch.delattr("leafdx.experiments.photo_study.StudyArrays.fit_estimator")
    reproduce("lstm", drawn_examples, tmp_path)
    assert read_table(tmp_path / "table2.csv") == rows


def test_invalid_arguments_raise(drawn_examples, tmp_path):
    (tmp_path / "file").touch()
    photos, scans = load_dataset(drawn_examples).samples, simulated_samples(1, 2)
    for paper, data, output, message in [
        ("gan", drawn_examples, tmp_path, "Choose from: siamese, nir, lstm"),
        ("lstm", drawn_examples, drawn_examples / "out", "inside the data"),
        ("lstm", drawn_examples, tmp_path / "file" / "out", "is not a directory"),
        ("nir", drawn_examples, tmp_path, "these are photos. Give spectra, or reproduce siamese or lstm"),
        ("siamese", Dataset("spectra", scans), tmp_path, "these are spectra"),
        ("siamese", Dataset("photos", photos[:3]), tmp_path, "two classes or more, and only 'blight'"),
        ("lstm", Dataset("photos", photos[::5]), tmp_path, "Add photos, or give train/ and test/"),
        ("nir", Dataset("spectra", scans), tmp_path, "add examples, or give the data as train/ and test/"),
    ]:
        with pytest.raises(LeafdxError, match=message):
            reproduce(paper, data, output)


@pytest.mark.parametrize("name", ["index.html", "summary.csv", "table2.csv", "figures5-7.csv"])
def test_existing_file_is_not_overwritten(tmp_path, name):
    (tmp_path / name).touch()
    with pytest.raises(LeafdxError, match=f"could overwrite .*{name}"):
        reproduce("nir", Dataset("spectra", simulated_samples(1, 2)), tmp_path)
    (tmp_path / "trials").mkdir()
    with pytest.raises(LeafdxError, match="could overwrite"):
        reproduce("nir", tmp_path / name, tmp_path)


@pytest.mark.parametrize("paper", ["siamese", "nir", "lstm"])
def test_missing_extra_raises_before_reading_data(paper, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setitem(sys.modules, "torchvision", None)
    with pytest.raises(LeafdxError, match=f"reproduce {paper}` needs .* pip install"):
        reproduce(paper, tmp_path / "no data", tmp_path / "out")
