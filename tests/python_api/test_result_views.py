"""Results and models as DataFrames, pickles and notebook HTML."""

import pickle
import sys
from xml.etree import ElementTree

import pandas as pd
import pytest

import leafdx
from leafdx.data.results import RESULT_COLUMNS, Result, ResultList

MARKUP = '<img src="x"> & <b>'


def parse_rows(view):
    return [[cell.text for cell in row] for row in ElementTree.fromstring(view._repr_html_()).iter("tr")]


def test_dataframe_equals_written_table(scan_model, scan_frame, tmp_path):
    scan_frame.iloc[1, 10] = None
    scan_frame.iloc[2, 2:] = scan_frame.iloc[[2, 10], 2:].mean()
    scan_frame = scan_frame.copy()
    scan_frame.insert(0, "status", "sown")
    results = scan_model.diagnose(scan_frame)
    frame = results.to_dataframe()
    assert list(frame) == [*RESULT_COLUMNS, "input_status", "plant", "label"]
    assert frame.alternatives.notna().any()
    leafdx.diagnose(scan_frame, scan_model, output=tmp_path / "results.csv")
    pd.testing.assert_frame_equal(frame, pd.read_csv(tmp_path / "results.csv", dtype=frame.dtypes.to_dict()))
    pd.testing.assert_frame_equal(frame, leafdx.diagnose(scan_frame, scan_model).to_dataframe())
    assert results.counts == frame.status.value_counts().to_dict()
    last_row = results.to_dataframe(probabilities=True).iloc[-1]
    assert {name: last_row[f"probability_{name}"] for name in scan_model.classes} == results[-1].probabilities


def test_empty_results_keep_columns():
    assert tuple(ResultList().to_dataframe()) == RESULT_COLUMNS
    assert parse_rows(ResultList()) == []


def test_missing_pandas_gives_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(leafdx.LeafdxError, match="pip install pandas"):
        ResultList().to_dataframe()


def test_used_model_and_results_survive_pickling(drawn_model, photo_paths):
    results = drawn_model.diagnose([photo_paths[0], b"text"])
    model, restored = pickle.loads(pickle.dumps((drawn_model, results)))
    assert model.diagnose([photo_paths[0], b"text"]) == restored == results
    assert (model.info(), restored.counts) == (drawn_model.info(), results.counts)


def test_results_view_escapes_and_truncates():
    results = ResultList([Result(MARKUP, "ok", "rust", "rust", 0.987, columns={MARKUP: "x" * 999})] * 1200)
    header, *rows = parse_rows(results)
    assert header == [*RESULT_COLUMNS, MARKUP]
    assert rows == [[MARKUP, "ok", "rust", "rust", "0.99", None, None, None, "x" * 300 + "…"]] * 30
    assert "Showing 30 of 1,200 rows" in results._repr_html_()
    assert "1,200 ok" in results._repr_html_()


def test_result_view_ranks_classes():
    result = Result(MARKUP, "uncertain", None, MARKUP, note=MARKUP, probabilities={"rust": 0.4, MARKUP: 0.6})
    assert parse_rows(result) == [["class", "probability"], [MARKUP, "0.60"], ["rust", "0.40"]]
    texts = list(ElementTree.fromstring(result._repr_html_()).itertext())
    assert texts[:3] == [MARKUP, f"uncertain: best match {MARKUP}", MARKUP]


def test_model_view_lists_classes(scan_frame):
    model = leafdx.train(scan_frame.replace("brown spot", MARKUP), "plsda")
    assert parse_rows(model)[1:4] == [
        [MARKUP, "8", None],
        ["healthy", "8", "yes"],
        ["mosaic virus", "8", None],
    ]
    assert f"accuracy: {model.info()['accuracy']:.1%}" in model._repr_html_()
