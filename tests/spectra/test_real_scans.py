import numpy as np
import pytest

from benchmarks.spectra import create_folds, load_spectra, predict_with_plsda
from leafdx.api.model import Model
from leafdx.training.trainer import Trainer


@pytest.fixture(scope="module")
def tree_species_model(real_data):
    """A model of ten tree species, with its training and test scans."""
    samples = load_spectra("amazon_leaf_handheld")
    train, test = ([samples[row] for row in rows] for rows in create_folds(samples, 7)[0])
    return Model.from_trained(Trainer("spectra").fit(train)), train, test


def test_auto_error_is_below_tuned_plsda(tree_species_model):
    model, train, test = tree_species_model
    true_labels, results = np.array([sample.label for sample in test]), model.diagnose(test)
    assert np.mean(true_labels != [r.best_match for r in results]) < 0.77 * np.mean(
        true_labels != predict_with_plsda(train, test)
    )
    assert np.mean([result.status == "unknown" for result in results]) <= 0.07


def test_other_materials_are_unknown(tree_species_model, real_data):
    patterns = ["asd/soil.asd", "innospectra/White*_a.csv", "sig/*_WR_*", "nirscan-nano/*.csv"]
    files = [path for pattern in patterns for path in (real_data / "instruments").glob(pattern)]
    results = tree_species_model[0].diagnose([*files, *load_spectra("myrtle_rust")[::20]])
    assert [result.status for result in results] == ["unknown"] * (5 + 34)
