"""`check` and `train` name bad scans, and few others."""

import re
from dataclasses import replace

import numpy as np
import pytest

import leafdx
from leafdx.inputs.datasets import load_dataset
from leafdx.spectra.outliers import find_outliers
from leafdx.spectra.simulated import WAVELENGTHS as NM
from leafdx.spectra.simulated import simulated_samples

FAULTS = {
    "shape is unlike": lambda values: values[::-1],
    "spike near": lambda values: values + 0.1 * (np.arange(len(values)) == 60),
    "noisy": lambda values: values + np.random.default_rng(0).normal(0, 0.01, len(values)),
    "level is": lambda values: 3 * values,
}
ROWS = (3, 20, 41, 57)


def corrupt_samples(samples, faults):
    samples = list(samples)
    for row, fault in zip(ROWS, faults, strict=True):
        scan = samples[row].source
        samples[row] = replace(samples[row], source=replace(scan, values=fault(scan.values)))
    return samples


def list_outliers(samples, strata=None):
    features = np.array([sample.source.values for sample in samples])
    return find_outliers(features, NM, np.zeros(len(samples), int) if strata is None else np.array(strata))


def test_each_fault_is_described(scans):
    outliers = list_outliers(corrupt_samples(scans, FAULTS.values()))
    assert [(each.row, each.is_gross) for each in outliers] == [(row, True) for row in ROWS]
    assert all(cause in each.description for cause, each in zip(FAULTS, outliers, strict=True))
    assert f"near {NM[60]:.0f} nm" in outliers[1].description


@pytest.mark.parametrize("fault", FAULTS.values())
def test_equal_faults_do_not_mask_each_other(scans, fault):
    assert [each.row for each in list_outliers(corrupt_samples(scans, [fault] * 4))] == list(ROWS)


@pytest.mark.parametrize("plant_count", [3, 4, 8, 40])
def test_clean_scans_raise_no_alarm(plant_count):
    assert not [
        each for seed in range(4) for each in list_outliers(simulated_samples(plant_count, 1, seed=seed))
    ]


def test_small_distinct_class_is_no_outlier():
    samples = corrupt_samples(simulated_samples(60, 1, conditions=["healthy"]), [lambda v: v[::-1]] * 4)
    assert list_outliers(samples, [int(row in ROWS) for row in range(60)]) == []
    only_examples = list_outliers(samples, [row * (row in ROWS) for row in range(60)])
    assert [(each.row, each.is_gross) for each in only_examples] == [(row, False) for row in ROWS]


def test_identical_scans_give_no_outlier(scans):
    assert list_outliers(scans[:1] * 30) == []


def test_train_and_teach_leave_bad_scans_out(scans, caplog):
    samples = corrupt_samples(scans, FAULTS.values())
    model = leafdx.train(samples, "plsda")
    assert re.findall(r"(simulated\S+ scan \d) was left out", caplog.text) == [
        samples[row].name for row in ROWS
    ]
    assert len(model.training_set) == len(scans) - 4
    caplog.clear()
    taught = leafdx.teach(model, [samples[20], scans[41]])
    assert len(taught.training_set) == len(scans) - 3 and f"{samples[20].name} was left out" in caplog.text


def test_unusual_scan_is_named_and_learned(scans, caplog):
    samples = corrupt_samples(scans, [lambda values: 1.45 * values, *[np.copy] * 3])
    assert len(leafdx.train(samples, "plsda").training_set) == len(scans)
    assert f"{samples[3].name} is unusual, and was learned. Its level is" in caplog.text


def test_check_needs_no_labels(scans):
    depths = [np.log(each.source.values[30] / each.source.values[87]) for each in scans]
    depths[10] *= 10
    samples = [replace(s, label=None, columns={"water": str(d)}) for s, d in zip(scans, depths, strict=True)]
    samples = corrupt_samples(samples, FAULTS.values())
    expected = [("bad scan", samples[row].name) for row in ROWS]
    result = leafdx.check(samples)
    assert [(each.finding, each.input) for each in result.findings] == expected
    assert result.describe() == "Checked 71 spectra without labels. Found bad scan: 4."
    findings = leafdx.check(samples, target="water").findings
    assert [(each.finding, each.input) for each in findings] == [
        *expected,
        ("doubtful value", samples[10].name),
    ]


def test_real_faults_are_named(real_data):
    samples = load_dataset(real_data / "spectra" / "crop_drought_traits.csv", require_labels=False).samples
    faults = [*list(FAULTS.values())[:3], lambda values: 1.5 * values]
    findings = leafdx.check(corrupt_samples(samples, faults)).findings
    assert sorted(each.input for each in findings) == sorted(samples[row].name for row in ROWS)
