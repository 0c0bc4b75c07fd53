import csv
from dataclasses import replace

import numpy as np
import pytest

from leafdx.data.samples import Dataset
from leafdx.experiments.nir.experiment import create_train_test_split, reproduce_nir
from leafdx.runtime.errors import LeafdxError
from leafdx.spectra.simulated import simulated_samples


def read_table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_nir_report_contains_tables_and_figures(tmp_path):
    pytest.importorskip("torch")
    samples = simulated_samples(5, 4, conditions=["healthy", "brown spot"])
    samples = [
        replace(s, label=s.label.replace("brown spot", "<b>spot"), columns={"leaf": s.group}) for s in samples
    ]
    page = reproduce_nir(Dataset("spectra", samples), tmp_path).read_text("utf-8")
    assert "The 40 scans were averaged by leaf or sample into 10 spectra" in page
    assert "<b>spot" not in page and "Figure 3" in page and "Figure 4" in page
    assert [row["Pretreatment"] for row in read_table(tmp_path / "table2.csv")] == [
        "SNV",
        "MSC",
        "SG",
        "SG + D1",
    ]
    for table, count in (("table3", "3"), ("table4", "2")):
        rows = read_table(tmp_path / f"{table}.csv")
        assert [row["Method"] for row in rows] == ["SVM", "SVM", "BP", "BP", "CNN", "CNN"]
        assert {row["Spectra"] for row in rows} == {row["Right"] for row in rows} == {count}
    assert {float(row["healthy"]) for row in read_table(tmp_path / "table5.csv")} == {1.0}


def test_split_is_60_to_40_by_group():
    groups = np.repeat(np.arange(30), 4)
    train, test = create_train_test_split(groups % 3, groups, 0)
    assert (len(train), len(test)) == (72, 48) and not set(groups[train]) & set(groups[test])


def test_single_group_class_raises():
    with pytest.raises(LeafdxError, match="two or more plants"):
        create_train_test_split(np.array([0, 0, 0, 1, 1]), np.array([0, 1, 2, 3, 3]), 0)
