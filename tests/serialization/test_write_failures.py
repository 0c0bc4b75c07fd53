"""Nothing is lost when a write fails, a process is killed, or two run at once."""

import errno
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import leafdx
from leafdx.photos.synthetic import draw_leaf

# Exits without clean-up after the temporary file is written, and before it replaces the model.
EXIT_ON_FSYNC_SCRIPT = "import os; os.fsync = lambda _: os._exit(9); from leafdx.cli import main; main()"


@pytest.fixture
def model_path(drawn_model, tmp_path):
    (tmp_path / "models").mkdir()
    drawn_model.save(tmp_path / "models" / "m.leafdx")
    return tmp_path / "models" / "m.leafdx"


@pytest.mark.parametrize("command", ["train", "teach"])
def test_killed_save_preserves_model_and_next_run_succeeds(command, cli, model_path, drawn_unseen):
    original_content = model_path.read_bytes()
    arguments = (
        [command, drawn_unseen, "-o", model_path]
        if command == "train"
        else [command, model_path, drawn_unseen]
    )
    assert (
        subprocess.run(
            [sys.executable, "-c", EXIT_ON_FSYNC_SCRIPT, *arguments], capture_output=True
        ).returncode
        == 9
    )
    assert model_path.read_bytes() == original_content
    cli(*arguments)
    assert leafdx.info(model_path)["examples"] == (8 if command == "train" else 28)


def test_full_disk_preserves_model_and_removes_temporary_file(model_path, drawn_model, monkeypatch):
    original_content, write = model_path.read_bytes(), Path.write_bytes

    def write_until_disk_full(path, content):
        write(path, content[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_until_disk_full)
    with pytest.raises(leafdx.LeafdxError, match="No space left"):
        drawn_model.save(model_path)
    assert model_path.read_bytes() == original_content
    assert list(model_path.parent.iterdir()) == [model_path]


def test_concurrent_teach_processes_both_persist(cli, model_path, tmp_path):
    for seed, name in enumerate("ab"):
        (tmp_path / name / f"new {name}").mkdir(parents=True)
        draw_leaf("rust", 500 + seed).save(tmp_path / name / f"new {name}" / "1.jpg")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: cli("teach", model_path, tmp_path / name, in_subprocess=True), "ab"))
    assert {"new a", "new b"} < set(leafdx.load(model_path).classes)


@pytest.mark.parametrize(
    ("name", "message"), [(".", "is a directory"), ("m.leafdx/inner", "is not a directory")]
)
def test_invalid_output_path_is_rejected_before_training(name, message, model_path):
    with pytest.raises(leafdx.LeafdxError, match=message):
        leafdx.train("data that is never read", output=model_path.parent / name)


def test_input_is_rejected_as_output(model_path, drawn_unseen, tmp_path):
    data = shutil.copytree(drawn_unseen, tmp_path / "data")
    photo = next(data.glob("rust/*"))
    original_content = photo.read_bytes(), model_path.read_bytes()
    with pytest.raises(leafdx.LeafdxError, match="not a leafdx model"):
        leafdx.train(data, output=photo)
    with pytest.raises(leafdx.LeafdxError, match="also an input"):
        leafdx.export(model_path, model_path)
    assert (photo.read_bytes(), model_path.read_bytes()) == original_content
