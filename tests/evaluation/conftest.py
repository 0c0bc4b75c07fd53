import shutil

import numpy as np
import pytest

from leafdx.data.samples import Sample, Spectrum
from leafdx.photos.synthetic import write_synthetic_photos

WAVELENGTHS = np.linspace(900, 1700, 60)


@pytest.fixture(scope="session")
def shared_photo_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("leaves")
    write_synthetic_photos(directory / "train", 6, seed=1)
    write_synthetic_photos(directory / "test", 2, seed=2)
    return directory


@pytest.fixture
def photo_directory(shared_photo_directory, tmp_path):
    """A mutable copy of synthetic photos: six a class in train/ and two in test/."""
    return shutil.copytree(shared_photo_directory, tmp_path / "leaves")


@pytest.fixture(scope="session")
def create_spectra():
    """A factory of spectra with an absorption band of ``depth`` for each class, and a per-plant baseline."""

    def generate_samples(classes=("healthy", "rust", "blight"), plants=6, repeats=3, depth=0.1, seed=0):
        rng, samples = np.random.default_rng(seed), []
        for index, label in enumerate(classes):
            absorption = depth * np.exp(-(((WAVELENGTHS - 1050 - 170 * index) / 50) ** 2))
            for plant in range(plants):
                baseline = (
                    0.45 + 0.15 * np.sin(WAVELENGTHS / 130) - absorption + rng.normal(0, 0.002, 60).cumsum()
                )
                group, columns = f"{seed}-{label}-{plant}", {"site": "ABC"[plant % 3]}
                for repeat in range(repeats):
                    spectrum = Spectrum(WAVELENGTHS, baseline + rng.normal(0, 0.0005, 60), "reflectance")
                    samples.append(Sample(f"{group}-{repeat}", spectrum, label, group, columns))
        return samples

    return generate_samples


@pytest.fixture
def spectra_table(create_spectra, tmp_path):
    path = tmp_path / "scans.csv"
    rows = [["label", "plant", "site", *WAVELENGTHS.round(2)]]
    rows += [
        [sample.label, sample.group, sample.columns["site"], *sample.source.values.round(6)]
        for sample in create_spectra()
    ]
    path.write_text("\n".join(",".join(map(str, row)) for row in rows), encoding="utf-8")
    return path
