import io
import logging
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from hypothesis import settings

if "PYTEST_XDIST_WORKER" in os.environ:  # one worker for each core; more threads would only busy-wait
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import ONNX Runtime before leafdx
settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The benchmark data directory. A test that requests it is skipped without it."""
    directory = Path(os.environ.get("LEAFDX_DATA", "")).resolve()
    if not (directory / "photos").is_dir():
        pytest.skip("LEAFDX_DATA is not the benchmark data directory")
    return directory


def run_cli_in_process(arguments, cwd=None):
    from leafdx.cli import main

    streams = [io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2)]
    logger = logging.getLogger("leafdx")
    log_level = logger.level
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as exit_info:
        for name in ("handlers", "propagate"):  # main() replaces them
            patch.setattr(logger, name, getattr(logger, name))
        patch.setattr(sys, "argv", ["leafdx", *arguments])
        patch.setattr(sys, "stdout", streams[0])
        patch.setattr(sys, "stderr", streams[1])
        patch.chdir(cwd or Path.cwd())
        try:
            main()
        finally:
            logger.setLevel(log_level)
    stdout, stderr = (stream.buffer.getvalue().decode().replace(os.linesep, "\n") for stream in streams)
    return subprocess.CompletedProcess(arguments, exit_info.value.code or 0, stdout, stderr)


@pytest.fixture(scope="session")
def cli():
    """Run a command, assert its exit ``status``, and return its `subprocess.CompletedProcess`.

    It runs in this process by default. ``in_subprocess=True`` starts a subprocess, and so does any option
    of `subprocess.run`, such as ``env``, or a call from another thread, since the streams are global.
    """

    def run_cli(*arguments, status=0, cwd=None, in_subprocess=False, **options):
        arguments = list(map(str, arguments))
        if in_subprocess or options or threading.current_thread() is not threading.main_thread():
            command = [sys.executable, "-m", "leafdx", *arguments]
            process = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=cwd, **options)
        else:
            process = run_cli_in_process(arguments, cwd)
        assert "Traceback" not in process.stderr, process.stderr
        assert process.returncode == status, process.stderr
        return process

    return run_cli


@pytest.fixture(scope="session", autouse=True)
def isolated_cache(tmp_path_factory):
    """Point LEAFDX_CACHE at a temporary directory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LEAFDX_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def drawn_examples(tmp_path_factory):
    """Class directories with five synthetic photos for each of four conditions. Read-only."""
    from leafdx.photos.synthetic import write_synthetic_photos

    return write_synthetic_photos(tmp_path_factory.mktemp("examples"), 5, seed=0)


@pytest.fixture(scope="session")
def drawn_unseen(tmp_path_factory):
    """Two held-out photos for each condition."""
    from leafdx.photos.synthetic import write_synthetic_photos

    return write_synthetic_photos(tmp_path_factory.mktemp("unseen"), 2, seed=1)


@pytest.fixture(scope="session")
def drawn_model(drawn_examples):
    import leafdx

    return leafdx.train(drawn_examples)


@pytest.fixture(scope="session")
def photo_model_path(drawn_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "leaves.leafdx"
    drawn_model.save(path)
    return path


@pytest.fixture(scope="session")
def small_photo_directory(tmp_path_factory):
    """Class directories with three 128 px synthetic photos each. Read-only."""
    from leafdx.photos.synthetic import write_synthetic_photos

    return write_synthetic_photos(tmp_path_factory.mktemp("leaves"), 3, size=128)


@pytest.fixture(scope="session")
def spectra_table(tmp_path_factory):
    """A table of 60 simulated spectra: 5 classes, 4 plants per class, 3 scans per plant. Read-only."""
    from leafdx.spectra.simulated import simulated_samples, write_spectra_table

    return write_spectra_table(simulated_samples(4, 3), tmp_path_factory.mktemp("scans") / "scans.csv")


@pytest.fixture(scope="session")
def spectra_model_path(spectra_table):
    import leafdx

    path = spectra_table.with_suffix(".leafdx")
    leafdx.train(spectra_table, "plsda", output=path)
    return path


@pytest.fixture
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def survey_directory(small_photo_directory, temporary_working_directory):
    """A writable copy of `small_photo_directory`, at a relative path."""
    return Path(shutil.copytree(small_photo_directory, "survey"))


@pytest.fixture
def register_method(monkeypatch):
    """Add a module of tests/example_methods to `leafdx.methods`, and its line to the registry."""
    from leafdx import methods
    from leafdx.methods.registry import METHODS

    monkeypatch.setattr(
        methods, "__path__", [*methods.__path__, str(Path(__file__).parent / "example_methods")]
    )
    return lambda name: monkeypatch.setitem(METHODS["spectra"], name, f"{name}:METHOD")
