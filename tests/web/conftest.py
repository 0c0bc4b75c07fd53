from dataclasses import replace

import pytest
from fastapi.testclient import TestClient

import leafdx
from leafdx.photos.synthetic import write_synthetic_photos
from leafdx.projects.repository import ProjectRepository
from leafdx.spectra.simulated import simulated_samples, write_spectra_table
from leafdx.web.app import create_app
from leafdx.web.security import AccessPolicy

CONDITIONS = ("healthy", "powdery mildew", "brown spot")


@pytest.fixture(scope="session")
def photo_directory(tmp_path_factory):
    """Class directories of synthetic photos."""
    return write_synthetic_photos(tmp_path_factory.mktemp("web") / "leaves", 4)


@pytest.fixture(scope="session")
def test_photos(tmp_path_factory):
    """Paths of held-out synthetic photos, by class."""
    directory = write_synthetic_photos(tmp_path_factory.mktemp("web") / "unseen", 2, seed=1)
    return {path.name: sorted(path.iterdir()) for path in sorted(directory.iterdir())}


@pytest.fixture(scope="session")
def photo_model(photo_directory):
    return leafdx.train(photo_directory)


@pytest.fixture(scope="session")
def spectra_table(tmp_path_factory):
    """A labelled table of simulated scans."""
    samples = simulated_samples(5, 2, conditions=CONDITIONS)
    return write_spectra_table(samples, tmp_path_factory.mktemp("web") / "scans.csv")


@pytest.fixture(scope="session")
def test_spectra_table(tmp_path_factory):
    samples = simulated_samples(1, 1, seed=1, conditions=CONDITIONS)
    return write_spectra_table(samples, tmp_path_factory.mktemp("web") / "unseen.csv")


@pytest.fixture(scope="session")
def trait_table(tmp_path_factory):
    """A table of unlabelled scans with two traits, each a function of one band."""
    samples = [
        replace(
            sample,
            label=None,
            columns={
                "plant": sample.group,
                "nitrogen": f"{10 * sample.source.values[20]:.3f}",
                "water": f"{100 * sample.source.values[90]:.2f}",
            },
        )
        for sample in simulated_samples(5, 2, conditions=CONDITIONS)
    ]
    rows = [[*samples[0].columns, *samples[0].source.wavelengths]]
    rows += [[*sample.columns.values(), *sample.source.values] for sample in samples]
    path = tmp_path_factory.mktemp("web") / "traits.csv"
    path.write_text("\n".join(",".join(map(str, row)) for row in rows), "utf-8")
    return path


@pytest.fixture(scope="session")
def spectra_model(spectra_table):
    return leafdx.train(spectra_table)


@pytest.fixture
def start_app(tmp_path, photo_model):
    """Start the app in this process. Each call stops the previous app and reuses its projects directory."""
    clients = []

    def stop_app():
        while clients:
            clients.pop().__exit__(None, None, None)

    def start_app(model=photo_model, host="127.0.0.1", access=None):
        stop_app()
        app = create_app(ProjectRepository(tmp_path / "projects"), model, access or AccessPolicy())
        clients.append(TestClient(app, base_url=f"http://{host}:8642").__enter__())
        return clients[-1]

    yield start_app
    stop_app()


@pytest.fixture
def client(start_app):
    return start_app()
