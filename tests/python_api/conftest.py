import pandas as pd
import pytest

import leafdx
from leafdx.spectra.simulated import simulated_samples, write_spectra_table

CONDITIONS = ("healthy", "mosaic virus", "brown spot")


@pytest.fixture(scope="session")
def scan_table(tmp_path_factory):
    """A CSV file with the columns plant and label, then the wavelengths."""
    samples = simulated_samples(4, 2, conditions=CONDITIONS)
    return write_spectra_table(samples, tmp_path_factory.mktemp("scans") / "scans.csv")


@pytest.fixture
def scan_frame(scan_table):
    return pd.read_csv(scan_table)


@pytest.fixture(scope="session")
def scan_model(scan_table):
    return leafdx.train(scan_table, "plsda")


@pytest.fixture(scope="session")
def photo_paths(drawn_examples):
    return sorted(drawn_examples.glob("*/*.jpg"))
