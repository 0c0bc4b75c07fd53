"""`evaluate` of numeric traits."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, root_mean_squared_error

import leafdx
from leafdx import LeafdxError
from leafdx.reports import evaluation_traits


def test_figures_equal_those_of_the_diagnoses(trait_model, frame, unseen):
    table = trait_model.diagnose(unseen).to_dataframe()
    measured, predicted = unseen.water, table.predicted_water
    rmse = root_mean_squared_error(measured, predicted)
    expected = {
        "tested": 200,
        "rmse": rmse,
        "r2": r2_score(measured, predicted),
        "bias": (predicted - measured).mean(),
        "rpd": measured.std() / rmse,
        "coverage": measured.between(table.predicted_water_low, table.predicted_water_high).mean(),
        "within_group_r2": 1
        - rmse**2 / (measured - measured.groupby(unseen.site).transform("mean")).var(ddof=0),
    }
    for evaluation in (
        leafdx.evaluate(pd.concat([frame[:9], unseen], ignore_index=True), model=trait_model, by="site"),
        leafdx.evaluate(frame, test=unseen, target="nitrogen,water", by="site"),
    ):
        score, is_wet = evaluation.traits[1], unseen.site == "wet"
        assert {key: getattr(score, key) for key in expected} == pytest.approx(expected)
        assert score.per_group["wet"]["r2"] == pytest.approx(r2_score(measured[is_wet], predicted[is_wet]))
        assert score.rmse_interval[0] < rmse < score.rmse_interval[1]


def test_cross_validation_keeps_replicates_together(frame):
    """Replicates share a value that their scans do not explain, so only a leak could predict it."""
    replicates = frame.iloc[np.repeat(range(0, 80, 2), 3)].reset_index(drop=True)
    replicates.iloc[:, 4:] *= np.random.default_rng(0).normal(1, 0.002, (120, 1))
    replicates["water"] = np.random.default_rng(1).normal(70, 5, 40).repeat(3)
    (score,) = leafdx.evaluate(replicates, target="water").traits
    assert score.tested == 120 and score.r2 < 0.15


def test_outputs_hold_classes_and_traits(cli, frame, tmp_path):
    frame.rename(columns={"site": "label"}).to_csv(tmp_path / "t.csv", index=False)
    arguments = "evaluate", "t.csv", "--target", "nitrogen", "--method", "pls", "--by", "label"
    printed = cli(*arguments, "-o", "e.json", cwd=tmp_path).stdout
    record = json.loads((tmp_path / "e.json").read_text(encoding="utf-8"))
    (score,) = record["traits"]
    assert record["results"][0]["tested"] == score["tested"] == 80
    assert {
        name: each["tested"] for name, each in score["per_group"].items()
    } == frame.site.value_counts().to_dict()
    assert "RMSECV" in printed and f"{score['r2']:.3f}" in printed and score["rmse"] < 0.13


def test_report_plots_predicted_against_measured(trait_model, unseen, tmp_path, monkeypatch):
    points, create_chart = [], evaluation_traits.create_chart

    def record_points(axes, caption):
        points.append(np.concatenate([line.get_xydata() for line in axes.lines[:2]]))
        return create_chart(axes, caption)

    monkeypatch.setattr(evaluation_traits, "create_chart", record_points)
    evaluation = leafdx.evaluate(unseen, model=trait_model, by="site", output=tmp_path / "e.html")
    expected = zip(
        unseen.nitrogen, trait_model.diagnose(unseen).to_dataframe().predicted_nitrogen, strict=True
    )
    assert sorted(map(tuple, points[0])) == sorted(expected)
    assert "R² within site" in (tmp_path / "e.html").read_text(encoding="utf-8")
    assert evaluation.to_dataframe().group.fillna("").tolist() == ["", "dry", "wet"] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "water", "by": "farm"}, "no column 'farm'"),
        ({"target": "water", "shots": 5}, "only traits"),
        ({"label_column": "site", "by": "site"}, "Add --target"),
    ],
)
def test_conflicting_options_are_refused(frame, options, message):
    with pytest.raises(LeafdxError, match=message):
        leafdx.evaluate(frame, **options)
