import numpy as np
import pandas as pd
import pytest

import leafdx

WAVELENGTHS = np.arange(900, 1700, 20)
NOISE_STD = 0.1  # of the reference values of `nitrogen`


def create_trait_frame(count, seed, nitrogen_range=(2, 6)):
    """Return scans with one absorption band for each of two traits and three other constituents."""
    rng = np.random.default_rng(seed)
    nitrogen, water = rng.uniform(*nitrogen_range, count), rng.uniform(60, 90, count)
    bands = np.exp(-0.5 * ((WAVELENGTHS - np.array([[1150], [1450], [950], [1300], [1650]])) / 60) ** 2)
    absorbance = np.column_stack([0.02 * nitrogen, 0.004 * water, rng.uniform(0, 0.05, (count, 3))]) @ bands
    scans = rng.normal(0.5, 0.02, (count, 1)) * 10**-absorbance + rng.normal(0, 1e-4, absorbance.shape)
    columns = {
        "plant": [f"p{seed}-{row // 2}" for row in range(count)],
        "site": np.where(water > 75, "wet", "dry"),
        "nitrogen": (nitrogen + rng.normal(0, NOISE_STD, count)).round(2),
        "water": (water + rng.normal(0, 1, count)).round(1),
    }
    return pd.DataFrame(columns | dict(zip(map(str, WAVELENGTHS), scans.round(5).T, strict=True)))


@pytest.fixture(scope="session")
def create_frame():
    return create_trait_frame


@pytest.fixture
def frame():
    return create_trait_frame(80, seed=0)


@pytest.fixture
def unseen():
    return create_trait_frame(200, seed=1)


@pytest.fixture(scope="session")
def trait_model():
    return leafdx.train(create_trait_frame(80, seed=0), target="nitrogen,water")
