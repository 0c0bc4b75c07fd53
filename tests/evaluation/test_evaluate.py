import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import openpyxl
import pytest
from PIL import Image

from leafdx.api.evaluation import evaluate
from leafdx.api.training import train
from leafdx.data.samples import Dataset
from leafdx.evaluation.protocols import EvaluationProtocol
from leafdx.runtime.errors import LeafdxError
from leafdx.training.trainer import Trainer


def test_held_out_metrics_match_diagnose_results(create_spectra):
    train_samples, test_samples = create_spectra(depth=0.004), create_spectra(depth=0.004, seed=1)
    score = evaluate(
        Dataset("spectra", train_samples), test=Dataset("spectra", test_samples), method="svm"
    ).results[0]
    results = train(Dataset("spectra", train_samples), "svm").diagnose(test_samples)
    is_correct = np.array(
        [result.best_match == sample.label for result, sample in zip(results, test_samples, strict=True)]
    )
    is_ok = np.array([result.status == "ok" for result in results])
    assert 0 < is_correct.mean() < 1
    assert (score.accuracy, score.statuses["ok"]) == pytest.approx((is_correct.mean(), is_ok.mean()))
    assert score.ok_accuracy == pytest.approx(
        is_correct[is_ok].mean() if is_ok.any() else np.nan, nan_ok=True
    )
    assert np.trace(score.confusion) == is_correct.sum()


def test_grouped_cross_validation_prevents_replicate_leakage(create_spectra):
    samples = create_spectra(depth=0, plants=12, repeats=4)
    grouped = evaluate(Dataset("spectra", samples), method="svm").results[0]
    leaky = evaluate(
        Dataset("spectra", [replace(sample, group=None) for sample in samples]), method="svm"
    ).results[0]
    assert grouped.tested == len(samples)
    assert grouped.balanced_accuracy < 0.55 < leaky.balanced_accuracy


def test_methods_share_episodes(create_spectra, monkeypatch):
    training_names, fit = {"svm": [], "plsda": []}, Trainer.fit

    def record_fit(trainer, samples, **options):
        training_names[trainer.method_name].append([sample.name for sample in samples])
        return fit(trainer, samples, **options)

    monkeypatch.setattr(Trainer, "fit", record_fit)
    results = evaluate(
        Dataset("spectra", create_spectra()), method=["svm", "plsda"], shots=[1, 4], episodes=3
    ).results
    assert [(score.method, score.shots) for score in results] == [
        (m, n) for m in training_names for n in (1, 4)
    ]
    assert training_names["svm"] == training_names["plsda"]
    assert [len(names) for names in training_names["svm"]] == [3, 3, 3, 12, 12, 12]


def test_notes_report_classes_below_shot_count(create_spectra):
    evaluation = evaluate(Dataset("spectra", create_spectra(plants=2)), method="svm", shots=10, episodes=2)
    assert "could not spare 10 examples" in evaluation.notes[0]


def test_json_output_has_published_keys(spectra_table, tmp_path, cli):
    cli(
        "evaluate",
        spectra_table,
        "--method",
        "svm",
        "--shots",
        "2,all",
        "--episodes",
        3,
        "-o",
        tmp_path / "x.json",
    )
    content = json.loads((tmp_path / "x.json").read_text(encoding="utf-8"), parse_constant=pytest.fail)
    few_shot, all_data = content["results"]
    assert (few_shot["method"], few_shot["shots"], few_shot["episodes"], all_data["shots"]) == (
        "svm",
        2,
        3,
        None,
    )
    low, high = all_data["balanced_accuracy_interval"]
    assert 0.6 < low < all_data["balanced_accuracy"] <= high <= 1
    assert all_data["untaught_ok"] is None
    assert " ".join(content) == "results traits kind protocol seed classes notes unreadable"
    assert " ".join(all_data) == (
        "method shots accuracy balanced_accuracy accuracy_interval balanced_accuracy_interval episodes "
        "tested auc calibration_error statuses ok_accuracy untaught untaught_ok per_class confusion per_group"
    )
    assert list(all_data["per_class"]) == content["classes"] == ["blight", "healthy", "rust"]


def test_group_by_exports_per_group_metrics(spectra_table, tmp_path, cli):
    stdout = cli(
        "evaluate", spectra_table, "--method", "svm", "--group-by", "site", "-o", tmp_path / "x.csv"
    ).stdout
    assert "Whole groups of site left out on 54 spectra in 3 groups" in stdout
    score = evaluate(spectra_table, method="svm", group_by="site", output=tmp_path / "x.xlsx").results[0]
    assert {name: group["tested"] for name, group in score.per_group.items()} == dict.fromkeys("ABC", 18)
    (row,) = csv.DictReader((tmp_path / "x.csv").read_text(encoding="utf-8-sig").splitlines())
    assert " ".join(list(row)[:19]) == (
        "method shots accuracy accuracy_low accuracy_high balanced_accuracy balanced_accuracy_low "
        "balanced_accuracy_high episodes tested auc calibration_error ok uncertain unknown not_a_leaf "
        "ok_accuracy untaught untaught_ok"
    )
    assert float(row["accuracy: B"]) == score.per_group["B"]["accuracy"]
    cells = dict(zip(*openpyxl.load_workbook(tmp_path / "x.xlsx").active.values, strict=True))
    assert float(row["accuracy_low"]) == pytest.approx(cells["accuracy_low"]) == score.accuracy_interval[0]


def test_classes_match_by_label_key(photo_directory):
    (photo_directory / "test" / "rust").rename(photo_directory / "test" / "RUST")
    shutil.rmtree(photo_directory / "test" / "healthy")
    shutil.rmtree(photo_directory / "train" / "blight")
    evaluation = evaluate(photo_directory / "train", test=photo_directory / "test")
    score = evaluation.results[0]
    assert (score.tested, score.untaught, score.accuracy) == (4, 2, 1)
    assert "blight had no examples" in evaluation.notes[0]
    assert np.isnan([score.per_class["healthy"][key] for key in ("sensitivity", "auc")]).all()
    assert "not tested" in evaluation.notes[1] and "healthy" in evaluation.notes[1]


def test_held_out_test_excludes_duplicates_and_unreadable_files(photo_directory, tmp_path, cli):
    shutil.copy(
        photo_directory / "train" / "rust" / "rust-1-01.jpg", photo_directory / "test" / "rust" / "again.jpg"
    )
    (photo_directory / "test" / "rust" / "empty.jpg").touch()
    cli("evaluate", photo_directory, "-o", tmp_path / "x.json", status=1)
    content = json.loads((tmp_path / "x.json").read_text(encoding="utf-8"))
    assert (content["protocol"], content["results"][0]["tested"]) == ("held-out test", 8)
    assert "again.jpg" in content["notes"][0]
    assert [problem["input"][-9:] for problem in content["unreadable"]] == ["empty.jpg"]


def test_saved_model_excludes_exact_training_examples(photo_directory, tmp_path):
    train(photo_directory / "train").save(tmp_path / "m.leafdx")
    assert evaluate(photo_directory, model=tmp_path / "m.leafdx").notes == []
    assert (
        "trained on these very photos"
        in evaluate(photo_directory / "train", model=tmp_path / "m.leafdx").notes[0]
    )
    shutil.copy(
        photo_directory / "train" / "rust" / "rust-1-01.jpg",
        photo_directory / "test" / "rust" / "renamed.jpg",
    )
    mixed = evaluate(photo_directory / "test", model=tmp_path / "m.leafdx", output=tmp_path / "x.html")
    assert mixed.results[0].tested == 8
    assert "trained on them: 1" in mixed.notes[0]


def test_saved_model_excludes_near_duplicate_examples(photo_directory, create_spectra):
    model = train(photo_directory / "train")
    Image.open(photo_directory / "train/rust/rust-1-01.jpg").resize((200, 200)).save(
        photo_directory / "test/rust/sent.jpg"
    )
    assert "trained on them: 1." in evaluate(photo_directory / "test", model=model).notes[0]
    model = train(Dataset("spectra", create_spectra()), "svm")
    rounded = [
        replace(sample, source=replace(sample.source, values=sample.source.values.round(4)))
        for sample in create_spectra()[:5]
    ]
    mixed = Dataset("spectra", rounded + create_spectra(seed=1))
    assert "trained on them: 5." in evaluate(mixed, model=model).notes[0]


def test_notes_report_groups_in_train_and_test(create_spectra):
    first, second = (Dataset("spectra", create_spectra()[start::3]) for start in (0, 1))
    for evaluation in (
        evaluate(first, test=second, method="svm"),
        evaluate(second, model=train(first, "svm")),
    ):
        assert "in both the training and the test data: 18" in evaluation.notes[0]


def test_notes_report_plants_spanning_groups(create_spectra):
    samples = [
        replace(sample, columns={"plant": sample.group, **sample.columns, "day": sample.name[-1]})
        for sample in create_spectra()
    ]
    by_site, by_day = (
        EvaluationProtocol(
            "spectra", [replace(sample, group=sample.columns[name]) for sample in samples], group_by=name
        ).notes
        for name in ("site", "day")
    )
    assert by_site == [] and "learned from and tested: 18" in by_day[0]


def test_report_contains_all_sections_and_escapes_names(photo_directory, tmp_path):
    (photo_directory / "test" / "rust" / "rust-2-01.jpg").rename(
        photo_directory / "test" / "blight" / "a&b.jpg"
    )
    for part in ("train", "test"):
        (photo_directory / part / "leaf spot").rename(photo_directory / part / "_叶斑 $a$")
    evaluate(photo_directory, output=tmp_path / "x.html")
    page = (tmp_path / "x.html").read_text(encoding="utf-8")
    for part in ("specificity", "Confusion matrix", "ROC curves", "t-SNE", "Calibration", "Examples a class"):
        assert part in page
    assert "Labelled blight" in page and "Taken for rust" in page and "a&amp;b.jpg" in page
    assert page.count(">_叶斑 $a$</text>") == 3  # both confusion matrix axes, and the t-SNE legend


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shots": "1,five"}, "--shots .* 'five'"),
        ({"shots": 0}, "--shots takes"),
        ({"episodes": 0}, "--episodes"),
        ({"method": "magic"}, "no method 'magic'"),
        ({"model": "m.leafdx", "shots": 5}, "already trained"),
        ({"output": "x.docx"}, ".html"),
        ({"group_by": "season"}, "season"),
    ],
)
def test_invalid_options_raise(spectra_table, options, message):
    with pytest.raises(LeafdxError, match=message):
        evaluate(spectra_table, **options)


def test_untestable_data_raises(create_spectra, spectra_table):
    datasets_by_message = {
        "only one class, 'rust'": Dataset("spectra", create_spectra(["rust"])),
        "No split has test samples": Dataset("spectra", create_spectra(plants=1)),
        "also training spectra": Dataset("spectra", create_spectra(), create_spectra()),
        r"No test class \(scab\)": Dataset("spectra", create_spectra(), create_spectra(["scab"], seed=1)),
    }
    for message, dataset in datasets_by_message.items():
        with pytest.raises(LeafdxError, match=message):
            evaluate(dataset, method="svm")
    with pytest.raises(LeafdxError, match="also an input"):
        evaluate(spectra_table, output=spectra_table)
    with pytest.raises(LeafdxError, match="Cannot write"):
        evaluate("never read", output=spectra_table / "x.html")
