"""Error, interval coverage and training time of the trait methods, beside tuned PLS and AOM-Ridge.

Each set is split by a shuffled GroupKFold of 5 folds for each seed. An error is the mean over the seeds of
the RMSE of the pooled folds. Times are CPU seconds on one thread. AOM-Ridge needs `pip install nirs4all-aom`.
"""

import argparse
import csv
import resource
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from statistics import geometric_mean

import numpy as np
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GroupKFold
from threadpoolctl import threadpool_limits

import leafdx
from benchmarks.spectra import get_spectrum
from leafdx.data.samples import Dataset, Sample
from leafdx.data.splits import Split
from leafdx.inputs.datasets import load_dataset
from leafdx.spectra.simulated import simulated_samples
from scripts.benchmark_data import get_data_directory

GROUP_COLUMNS = {
    "tobacco_nitrogen": "plot",
    "crop_drought_traits": "plant",
    "sugarcane_micronir": "sample",
    "corn_instruments": "sample",
}
TRAITS = [
    ("tobacco_nitrogen", "nitrogen_pct"),
    *(
        ("crop_drought_traits", name)
        for name in ("lma_g_m2", "relative_water_pct", "nitrogen_g_m2", "protein")
    ),
    ("sugarcane_micronir", "total_sugar"),
]
OTHER_TRAITS = [
    ("tobacco_nitrogen", "carbon_pct"),
    ("crop_drought_traits", "starch"),
    *(
        (f"corn_instruments:{each}", name)
        for each in ("m5", "mp5")
        for name in ("moisture", "oil", "protein", "starch")
    ),
]
MAX_MEAN_RATIO, MAX_RATIO, COVERAGE_RANGE = 0.87, 1.03, (0.86, 0.95)
MAX_COMPONENT_COUNT = 20
SCALE_COUNTS = (500, 1500, 5000)

# From test samples to their values or, with intervals, to rows of value, low and high.
type Predict = Callable[[Sequence[Sample]], np.ndarray]


def load_trait(name: str, trait: str) -> list[Sample]:
    """Return the samples that have ``trait``, without labels. ``name`` may end in ``:INSTRUMENT``."""
    name, _, instrument = name.partition(":")
    path = get_data_directory() / "spectra" / f"{name}.csv"
    samples = load_dataset(path, target=trait, group_by=GROUP_COLUMNS[name]).samples
    selected = (each for each in samples if each.targets and each.columns.get("instrument", "") == instrument)
    return [replace(sample, label=None) for sample in selected]


def stack_scans(samples: Sequence[Sample]) -> np.ndarray:
    return np.array([get_spectrum(sample).values for sample in samples], np.float64)


def stack_values(samples: Sequence[Sample]) -> np.ndarray:
    return np.array([value for sample in samples for value in sample.targets.values()])


def create_folds(samples: Sequence[Sample], seed: int) -> list[Split]:
    groups = [sample.group for sample in samples]
    return list(GroupKFold(5, shuffle=True, random_state=seed).split(groups, groups=groups))


def fit_peer(train: Sequence[Sample]) -> Predict:
    """Search five pretreatments and up to 20 components. One PLS fit gives every component count."""

    def apply_snv(rows: np.ndarray) -> np.ndarray:
        return (rows - rows.mean(axis=1, keepdims=True)) / rows.std(axis=1, keepdims=True)

    first, second = (partial(savgol_filter, window_length=11, polyorder=2, deriv=deriv) for deriv in (1, 2))
    pretreatments: list[Callable[[np.ndarray], np.ndarray]]
    pretreatments = [np.asarray, apply_snv, first, lambda rows: first(apply_snv(rows)), second]
    scans, values, folds = stack_scans(train), stack_values(train), create_folds(train, 0)
    errors = np.zeros((len(pretreatments), MAX_COMPONENT_COUNT))
    for pretreat, pretreatment_errors in zip(pretreatments, errors, strict=True):
        rows = pretreat(scans)
        for inner_train, inner_test in folds:
            pls = PLSRegression(MAX_COMPONENT_COUNT, scale=False).fit(rows[inner_train], values[inner_train])
            path = (pls.transform(rows[inner_test]) * pls.y_loadings_[0]).cumsum(axis=1)
            pretreatment_errors += np.square(
                path + values[inner_train].mean() - values[inner_test, None]
            ).sum(axis=0)
    index, column = divmod(int(errors.argmin()), MAX_COMPONENT_COUNT)
    best = PLSRegression(column + 1, scale=False).fit(pretreatments[index](scans), values)
    return lambda test: best.predict(pretreatments[index](stack_scans(test)))


def fit_aom_ridge(train: Sequence[Sample]) -> Predict:
    from aom_nirs.ridge import AOMRidgeRegressor

    regressor = AOMRidgeRegressor().fit(stack_scans(train), stack_values(train))
    return lambda test: np.ravel(regressor.predict(stack_scans(test)))


def fit_leafdx(method: str, train: Sequence[Sample]) -> Predict:
    model = leafdx.train(Dataset("spectra", list(train)), method)
    return lambda test: np.array(
        [list(result.outputs.values()) for result in model.diagnose(test)], np.float64
    )


FITTERS: dict[str, Callable[[Sequence[Sample]], Predict]] = {
    "peer": fit_peer,
    "aom": fit_aom_ridge,
    "auto": partial(fit_leafdx, "auto"),
    "pls": partial(fit_leafdx, "pls"),
}


def cross_validate(method: str, samples: list[Sample], seeds: Sequence[int]) -> tuple[float, float, float]:
    """Return the RMSE, the coverage of the intervals (NaN without any), and the median time of a fit."""
    errors, is_covered, times, values = [], [], [], stack_values(samples)
    for seed in seeds:
        predicted = np.empty(len(samples))
        for train, test in create_folds(samples, seed):
            start = time.process_time()
            predict = FITTERS[method]([samples[row] for row in train])
            times.append(time.process_time() - start)
            predicted[test], *bounds = predict([samples[row] for row in test]).reshape(len(test), -1).T
            if bounds:
                is_covered += ((bounds[0] <= values[test]) & (values[test] <= bounds[1])).tolist()
        errors.append(np.sqrt(np.square(predicted - values).mean()))
    return float(np.mean(errors)), float(np.mean(is_covered or [np.nan])), float(np.median(times))


def compare_methods(traits: Sequence[tuple[str, str]], methods: Sequence[str], seeds: Sequence[int]) -> bool:
    """Print a row for each trait and method; return whether `auto` is within the limits."""
    print(
        f"{'set and trait':44}{'method':8}{'RMSE':>9}{'of peer':>9}{'coverage':>10}{'time':>8}{'of peer':>9}"
    )
    figures: dict[str, list[tuple[float, float, float]]] = {method: [] for method in ["peer", *methods]}
    for name, trait in traits:
        samples = load_trait(name, trait)
        runs = {method: cross_validate(method, samples, seeds) for method in figures}
        for method, (error, coverage, seconds) in runs.items():
            ratio, time_ratio = error / runs["peer"][0], seconds / runs["peer"][2]
            figures[method].append((ratio, coverage, time_ratio))
            cells = f"{error:9.4g}{ratio:9.2f}{coverage:10.1%}{seconds:8.2f}{time_ratio:9.2f}"
            print(f"{f'{name} {trait}':44}{method:8}{cells}", flush=True)
    for method in methods:
        ratios, _, time_ratios = zip(*figures[method], strict=True)
        ratio, time_ratio = geometric_mean(ratios), geometric_mean(time_ratios)
        print(f"{method}: {ratio:.3f} of the peer's RMSE, in {time_ratio:.2f} of its time.")
    ratios, coverages, _ = np.array(figures.get("auto") or [(0.5, 0.9, 1)]).T
    is_covered = COVERAGE_RANGE[0] <= coverages.min() and coverages.max() <= COVERAGE_RANGE[1]
    return bool(geometric_mean(ratios) <= MAX_MEAN_RATIO and ratios.max() <= MAX_RATIO and is_covered)


def measure_scale(method: str, count: int) -> tuple[float, float]:
    """Return the time of a fit to ``count`` simulated scans, and the process's peak memory in MB."""
    rng, samples = np.random.default_rng(0), []
    for sample in simulated_samples(count // 10, 2):
        values = get_spectrum(sample).values
        water = float(np.log(values[30] / values[87]) + rng.normal(0, 0.02))
        samples.append(replace(sample, label=None, targets={"water": water}))
    with threadpool_limits(1):
        FITTERS[method](samples[:50])  # the imports
        start = time.process_time()
        FITTERS[method](samples)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def report_scale() -> None:
    for count in SCALE_COUNTS:
        for method in ("peer", "auto"):
            with ProcessPoolExecutor(1) as pool:
                seconds, megabytes = pool.submit(measure_scale, method, count).result()
            print(f"{count:5} scans, {method}: {seconds:.2f} s, {megabytes:.0f} MB", flush=True)


def report_photos() -> None:
    """Learn the coffee leaves' severity grades from the train part, and score the test part."""
    root = get_data_directory()
    with (root / "grades" / "coffee.csv").open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream))
    train, test = (
        [
            Sample(row["path"], root / row["path"], targets={"grade": float(row["grade"])})
            for row in rows
            if part in row["path"]
        ]
        for part in ("/train/", "/test/")
    )
    (score,) = leafdx.evaluate(Dataset("photos", train, test)).traits
    is_exact = score.predictions.predicted.round() == score.predictions.measured
    print(
        f"Coffee grade on {score.tested} photos: RMSE {score.rmse:.3f}, R² {score.r2:.2f}, coverage "
        f"{score.coverage:.1%}, ok {score.ok:.1%}, exact when rounded {is_exact.mean():.1%}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "part", nargs="?", default="accuracy", choices=["accuracy", "others", "scale", "photos"]
    )
    parser.add_argument(
        "--methods", nargs="+", default=["aom"] * bool(find_spec("aom_nirs")) + ["pls", "auto"]
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    options = parser.parse_args()
    if options.part in ("scale", "photos"):
        (report_scale if options.part == "scale" else report_photos)()
        return
    with threadpool_limits(1):
        traits = TRAITS if options.part == "accuracy" else OTHER_TRAITS
        is_within_limits = compare_methods(traits, options.methods, options.seeds)
    sys.exit(int(options.part == "accuracy" and not is_within_limits))


if __name__ == "__main__":
    main()
