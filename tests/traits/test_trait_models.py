"""Training, diagnosing, teaching and saving a model of numeric traits."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.utils.estimator_checks import parametrize_with_checks

import leafdx
from leafdx import LeafdxError, SpectraRegressor
from leafdx.data.samples import Sample
from leafdx.graphs.execution import create_session
from leafdx.inputs.datasets import load_dataset
from leafdx.serialization.onnx_export import STATUSES
from leafdx.training.doubtful_values import find_doubtful_values
from leafdx.training.trainer import Trainer

COLUMNS = [f"predicted_{name}{end}" for name in ("nitrogen", "water") for end in ("", "_low", "_high")]


def predict_table(model, frame, **options):
    return model.diagnose(frame, **options).to_dataframe()


def compute_rmse(table, frame, name):
    return np.sqrt(np.square(table[f"predicted_{name}"] - frame[name]).mean())


@pytest.mark.parametrize(("method", "max_ratio"), [("auto", 1.25), ("pls", 1.6)])
def test_error_is_near_the_noise_and_intervals_cover(frame, unseen, method, max_ratio):
    frame.loc[::4, "water"] = None
    model = leafdx.train(frame, method, target=["nitrogen", "water"])
    table = predict_table(model, unseen)
    assert list(table.columns[8:14]) == COLUMNS and model.classes == []
    assert (table.status == "ok").mean() > 0.9 and table.best_match.isna().all()
    for name, noise_std, count in (("nitrogen", 0.1, 80), ("water", 1, 60)):
        assert compute_rmse(table, unseen, name) < max_ratio * noise_std
        is_covered = unseen[name].between(table[f"predicted_{name}_low"], table[f"predicted_{name}_high"])
        assert 0.8 < is_covered.mean() < 0.98
        figures = model.info()["traits"][name]
        assert (figures["examples"], figures["rmse"]) == (
            count,
            pytest.approx(compute_rmse(table, unseen, name), rel=0.3),
        )


def test_value_beyond_the_range_says_so(trait_model, create_frame):
    results = trait_model.diagnose(create_frame(6, seed=2, nitrogen_range=(6.3, 6.4)))
    assert results.counts["uncertain"] >= 4 and not results.counts["ok"]
    for result in results:
        assert result.outputs["predicted_nitrogen"] > 6.2
        assert "nitrogen is beyond the trained range" in result.note and "water" not in result.note


def test_unlike_scan_is_unknown_and_faulty_scan_has_no_value(trait_model, unseen):
    scans, bands = unseen[:3].copy(), unseen.columns[4:]
    scans.loc[0, bands] *= 1 + 0.2 * np.sin(np.arange(len(bands)))
    scans.loc[1, bands], scans.loc[2, bands[5]] = 0.3, None
    unlike, flat, incomplete = trait_model.diagnose(scans)
    assert (unlike.status, flat.status, incomplete.status) == ("unknown", "unknown", "error")
    assert "unlike the examples" in unlike.note
    assert flat.outputs == incomplete.outputs == dict.fromkeys(COLUMNS)


def test_trait_without_negative_examples_has_no_negative_bound(frame, unseen):
    model = leafdx.train(frame.assign(nitrogen=(frame.nitrogen - 3).clip(0)), target="nitrogen")
    assert predict_table(model, unseen).predicted_nitrogen_low.min() == 0
    model = leafdx.train(frame.assign(nitrogen=-frame.nitrogen), target="nitrogen")
    assert (
        compute_rmse(predict_table(model, unseen), unseen.assign(nitrogen=-unseen.nitrogen), "nitrogen")
        < 0.13
    )


def test_labels_and_traits_share_one_model(frame, unseen, tmp_path):
    frame.insert(0, "label", frame.site.where(frame.index >= 10))
    model = leafdx.train(frame, "pls", target="nitrogen", output=tmp_path / "both.leafdx")
    table = predict_table(leafdx.load(tmp_path / "both.leafdx"), unseen)
    classes_alone = leafdx.train(frame[10:], "plsda")
    assert table.best_match.tolist() == predict_table(classes_alone, unseen).best_match.tolist()
    assert compute_rmse(table, unseen, "nitrogen") < 0.125
    info = model.info()
    assert (sum(info["classes"].values()), info["traits"]["nitrogen"]["examples"]) == (70, 80)


def test_answers_survive_saving_and_export_and_any_batch(trait_model, unseen, tmp_path):
    expected = [result.outputs for result in trait_model.diagnose(unseen)]
    trait_model.save(tmp_path / "m.leafdx")
    shared = leafdx.export(tmp_path / "m.leafdx", tmp_path / "shared.leafdx")
    assert shared.training_set.targets == {} and shared.info()["traits"] == trait_model.info()["traits"]
    for name in ("m", "shared"):
        model = leafdx.load(tmp_path / f"{name}.leafdx")
        assert [result.outputs for result in model.diagnose(unseen)] == expected
    assert trait_model.diagnose(unseen[7:8])[0].outputs == expected[7]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".xlsx"])
def test_result_files_hold_the_values(trait_model, unseen, tmp_path, suffix):
    from leafdx.tables.readers import read_sheets

    path = tmp_path / f"results{suffix}"
    leafdx.diagnose(unseen[:5], trait_model, output=path)
    if suffix == ".xlsx":
        with path.open("rb") as stream:
            header, *rows = next(iter(read_sheets(stream))).leading_cells
        table = pd.DataFrame(rows, columns=header)
    else:
        table = pd.read_csv(path) if suffix == ".csv" else pd.read_json(path, lines=True)
    np.testing.assert_allclose(table[COLUMNS].astype(float), predict_table(trait_model, unseen[:5])[COLUMNS])


def test_teaching_equals_training_on_all(frame, unseen, trait_model):
    taught = leafdx.teach(leafdx.train(frame[:40], target="nitrogen,water"), frame[40:])
    assert taught.info()["traits"]["water"]["examples"] == 80
    expected = predict_table(trait_model, unseen)[COLUMNS]
    np.testing.assert_allclose(predict_table(taught, unseen)[COLUMNS], expected, atol=0.011)


def test_teaching_corrects_values_and_adds_a_trait(frame):
    model = leafdx.train(frame, target="nitrogen")
    corrected = frame.assign(nitrogen=[4.0] + [None] * 79)
    targets = leafdx.teach(model, corrected, target="water").training_set.targets
    assert targets == {"nitrogen": [4.0, *frame.nitrogen[1:]], "water": frame.water.tolist()}
    with pytest.raises(LeafdxError, match="Expected a column 'nitrogen'"):
        leafdx.teach(model, frame.drop(columns="nitrogen"))


def test_doubtful_values_are_named(frame, caplog):
    trainer = Trainer("spectra")
    assert find_doubtful_values(trainer, load_dataset(frame, target="nitrogen,water").samples) == []
    true_values = frame.nitrogen.copy()
    frame.loc[[3, 20, 41], "nitrogen"] *= [100, 10, 0.1]
    found = find_doubtful_values(trainer, load_dataset(frame, target="nitrogen,water").samples)
    assert [(sample.name, each.trait) for sample, each in found] == [
        (f"DataFrame.csv#{n}", "nitrogen") for n in (4, 21, 42)
    ]
    assert found[2][1].expected == pytest.approx(true_values[41], abs=0.5)
    leafdx.train(frame, target="nitrogen")
    assert (
        caplog.text.count("the other examples suggest") == 3
        and "DataFrame.csv#21: Its nitrogen" in caplog.text
    )


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (4.0, {}, "Every value of the trait 'nitrogen' is 4"),
        ([1, 2, 3] + [None] * 77, {}, "has 3 usable values; expected at least 5"),
        (range(80), {"method": "svm"}, "'svm' predicts no numeric trait. With --target, choose auto or pls"),
        (range(80), {"settings": {"kernels": 1}}, "kernels applies to classes only"),
    ],
)
def test_unlearnable_trait_is_refused(frame, values, options, message):
    with pytest.raises(LeafdxError, match=message):
        leafdx.train(frame.assign(nitrogen=values), target="nitrogen", **options)


def test_traits_that_share_a_result_column_are_refused(frame):
    with pytest.raises(LeafdxError, match="share the result column 'predicted_nitrogen_low'"):
        leafdx.train(frame.rename(columns={"water": "nitrogen_low"}), target="nitrogen,nitrogen_low")


def test_commands_print_traits(cli, frame, trait_model, tmp_path):
    frame.to_csv(tmp_path / "t.csv", index=False)
    printed = cli("train", "t.csv", "--target", "nitrogen,water", "-o", "m.leafdx", cwd=tmp_path).stdout
    assert f"{frame.water.min():g} to {frame.water.max():g}" in printed and "healthy" not in printed
    info = json.loads(cli("info", "m.leafdx", "--json", cwd=tmp_path).stdout)
    assert info["traits"] == trait_model.info()["traits"]
    first_row = cli("diagnose", "t.csv", "-m", "m.leafdx", cwd=tmp_path).stdout.splitlines()[2].split()
    assert list(map(float, first_row[2:8])) == list(trait_model.diagnose(frame[:1])[0].outputs.values())


@parametrize_with_checks([SpectraRegressor()])
def test_regressor_passes_sklearn_check(estimator, check):
    check(estimator)


def test_regressor_equals_train(frame, unseen, trait_model):
    regressor = SpectraRegressor().fit(frame, frame[["nitrogen", "water"]], frame.plant)
    lows, highs = regressor.predict_interval(unseen)
    actual = np.stack([regressor.predict(unseen), lows, highs], axis=2).reshape(len(unseen), -1)
    np.testing.assert_allclose(actual, predict_table(trait_model, unseen)[COLUMNS], atol=6e-4)
    assert regressor.model_.traits == ["nitrogen", "water"]


def test_plant_gets_the_mean_of_its_scans(trait_model, unseen):
    scans = unseen[:6].assign(site="a")
    expected = predict_table(trait_model, scans).groupby("plant")[COLUMNS].mean()
    np.testing.assert_allclose(
        predict_table(trait_model, scans, per_plant=True)[COLUMNS], expected, rtol=1e-5
    )


def test_report_summarises_each_group_and_explains(trait_model, unseen, tmp_path):
    scans = unseen[:4].assign(site=["a", "a", "b", "b"])
    leafdx.diagnose(scans, trait_model, output=tmp_path / "r.html", by="site", explain=tmp_path / "why")
    page, values = (tmp_path / "r.html").read_text(encoding="utf-8"), predict_table(trait_model, scans)
    assert (
        f">{values.predicted_water[2:].mean():.4g}<" in page and f">{values.predicted_nitrogen[0]:g}<" in page
    )
    assert "nitrogen above" in page and "ncidence" not in page
    assert len(list((tmp_path / "why").glob("*.png"))) == 4


def test_evidence_lies_in_the_absorption_band(trait_model, unseen):
    (sample,) = load_dataset(unseen.nlargest(1, "nitrogen"), target="nitrogen").samples
    evidence = trait_model.explain_result(sample, trait_model.diagnose(sample)[0])
    assert abs(evidence.wavelengths[evidence.evidence.argmax()] - 1150) <= 80


def test_exported_graph_gives_the_same_values_and_statuses(trait_model, create_frame, tmp_path):
    scans = create_frame(60, seed=3, nitrogen_range=(1, 9))
    leafdx.export(trait_model, tmp_path / "m.onnx")
    outputs = run_graph(tmp_path / "m.onnx", scans.iloc[:, 4:].to_numpy(np.float32))
    table = predict_table(trait_model, scans)
    values = np.stack([outputs[f"traits{end}"] for end in ("", "_low", "_high")], axis=2)
    np.testing.assert_allclose(values.reshape(60, -1), table[COLUMNS], atol=6e-4)
    assert [STATUSES[index] for index in outputs["status"]] == table.status.tolist()
    assert {"ok", "uncertain"} <= set(table.status)


def run_graph(path, inputs):
    session = create_session(path.read_bytes())
    values = session.run(None, {session.get_inputs()[0].name: inputs})
    return {output.name: value for output, value in zip(session.get_outputs(), values, strict=True)}


def test_severity_score_is_learned_from_photos(drawn_examples, drawn_unseen, drawn_model, tmp_path):
    def list_scores(directory):
        results = drawn_model.diagnose(directory)
        return pd.DataFrame(
            {
                "path": [each.input for each in results],
                "score": [np.sqrt(each.affected_percent or 0) for each in results],
            }
        )

    list_scores(drawn_examples).to_csv(tmp_path / "scores.csv", index=False)
    leafdx.train(tmp_path / "scores.csv", target="score", output=tmp_path / "m.leafdx")
    model, expected = leafdx.load(tmp_path / "m.leafdx"), list_scores(drawn_unseen)
    table = predict_table(model, drawn_unseen)
    assert compute_rmse(table, expected, "score") < 0.3 * expected.score.std()
    leafdx.export(model, tmp_path / "m.onnx")
    photo = Image.open(path := expected.path[expected.score.idxmax()])
    assert run_graph(tmp_path / "m.onnx", np.asarray(photo))["traits"][0, 0] == pytest.approx(
        table.predicted_score[expected.score.idxmax()], abs=0.05
    )
    evidence = model.explain_result(Sample("leaf", path), model.diagnose(path)[0])
    assert [each.label.split()[0] for each in evidence.look_alikes] == ["score"] * 3


def test_cluster_gives_the_same_results(trait_model, unseen):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp", "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with distributed.LocalCluster(n_workers=1, processes=False, **options) as cluster:
        results = leafdx.diagnose(unseen, trait_model, scheduler=cluster.scheduler_address)
    assert list(results) == list(trait_model.diagnose(unseen))
