import numpy as np
import pytest

from leafdx.api.model import Model
from leafdx.data.splits import encode_groups
from leafdx.spectra.simulated import simulated_samples
from leafdx.training.trainer import Trainer


@pytest.fixture(scope="session")
def scans():
    return simulated_samples(5, 3)


@pytest.fixture(scope="session")
def arrays(scans):
    """The scans as features, labels and groups."""
    labels = np.unique([sample.label for sample in scans], return_inverse=True)[1]
    features = np.array([sample.source.values for sample in scans], dtype=np.float32)
    return features, labels, encode_groups(sample.group for sample in scans)


@pytest.fixture(scope="session")
def scan_model(scans):
    return Model.from_trained(Trainer("spectra").fit(scans))
