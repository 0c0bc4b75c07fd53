"""Every command validates its output path, takes its lock, and keeps its mode and links."""

import logging
import os
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import leafdx
from leafdx.data.samples import Dataset
from leafdx.runtime.atomic_files import lock_path
from leafdx.spectra.simulated import simulated_samples, write_simulated_tables

CONDITIONS = ["healthy", "brown spot"]


def create_dataset(conditions=CONDITIONS, seed=0):
    return Dataset("spectra", simulated_samples(3, 2, seed=seed, conditions=conditions))


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return write_simulated_tables(tmp_path_factory.mktemp("scans"))


@pytest.fixture(scope="module")
def model():
    return leafdx.train(create_dataset(), "svm")


@pytest.fixture(scope="module")
def writers(model, tables):
    return {
        "train": lambda path: leafdx.train(create_dataset(), "svm", output=path),
        "save": model.save,
        "export": lambda path: leafdx.export(model, path),
        "diagnose": lambda path: leafdx.diagnose(tables[1], model, output=path),
        "evaluate": lambda path: leafdx.evaluate(create_dataset(), method="svm", output=path),
        "check": lambda path: leafdx.check(create_dataset(), output=path),
        "convert": lambda path: leafdx.convert(tables[1], path),
    }


@pytest.mark.parametrize(
    ("command", "suffix"),
    [
        *[("train", ".leafdx"), ("save", ""), ("export", ".onnx"), ("export", ".leafdx")],
        *[("diagnose", suffix) for suffix in (".csv", ".tsv", ".jsonl", ".xlsx", ".html")],
        *[("evaluate", ".json"), ("evaluate", ".csv"), ("evaluate", ".html")],
        *[("check", ".json"), ("check", ".csv"), ("check", ".html"), ("convert", ".csv")],
    ],
)
def test_command_replaces_only_its_own_output(command, suffix, writers, tmp_path):
    path = tmp_path / f"output{suffix}"
    path.write_text("path,label\nleaf.jpg,rust\n")
    with pytest.raises(leafdx.LeafdxError, match=rf"output{suffix} exists and is not"):
        writers[command](path)
    assert path.read_text() == "path,label\nleaf.jpg,rust\n"
    path.unlink()
    writers[command](path)
    path.chmod(0o640)
    first_inode = path.stat().st_ino
    writers[command](path)
    assert path.stat().st_ino != first_inode
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", [".csv", ".html"])
def test_one_command_does_not_replace_the_output_of_another(suffix, writers, tmp_path):
    writers["diagnose"](tmp_path / f"results{suffix}")
    with pytest.raises(leafdx.LeafdxError, match="not a result of `leafdx check`"):
        writers["check"](tmp_path / f"results{suffix}")


@pytest.mark.parametrize(
    ("command", "name", "expected"), [("export", "x.tflite", ".onnx"), ("train", "x.csv", ".leafdx")]
)
def test_suffix_of_another_format_is_refused(command, name, expected, writers, tmp_path):
    with pytest.raises(leafdx.LeafdxError, match=f"must be one of {expected}"):
        writers[command](tmp_path / name)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("create_link", [os.symlink, os.link])
def test_teaching_through_a_link_updates_the_target(create_link, model, tmp_path):
    target, link = tmp_path / "model.leafdx", tmp_path / "link.leafdx"
    model.save(target)
    target.chmod(0o600)
    create_link(target, link)
    leafdx.teach(link, create_dataset(["powdery mildew"]), output=link)
    assert link.samefile(target)
    assert "powdery mildew" in leafdx.load(target).classes
    assert stat.S_IMODE(target.stat().st_mode) == 0o600
    assert set(tmp_path.iterdir()) == {target, link}


def test_training_over_a_taught_model_keeps_a_backup(model, tmp_path, caplog):
    path = tmp_path / "m.leafdx"
    leafdx.teach(model, create_dataset(["powdery mildew"]), output=path)
    taught_content = path.read_bytes()
    leafdx.train(create_dataset(), "svm", output=path)
    assert (tmp_path / "m.backup-1.leafdx").read_bytes() == taught_content
    assert "6 of powdery mildew" in caplog.text
    leafdx.train(create_dataset(), "plsda", output=path)
    assert not (tmp_path / "m.backup-2.leafdx").exists()


def test_training_waits_for_the_writer_lock(model, writers, tmp_path, caplog):
    path, is_waiting = tmp_path / "m.leafdx", threading.Event()
    caplog.set_level(logging.INFO, "leafdx")
    caplog.handler.addFilter(lambda record: "Waiting" in record.getMessage() and is_waiting.set())
    with ThreadPoolExecutor() as pool:
        with lock_path(path, wait=False):
            training = pool.submit(writers["train"], path)
            assert is_waiting.wait(30)
            assert not path.exists()
        training.result()
    caplog.handler.filters.clear()
    assert leafdx.load(path).classes == model.classes


def test_run_without_a_result_leaves_the_previous_results(model, tables, tmp_path):
    output, broken = tmp_path / "results.csv", tmp_path / "broken.csv"
    broken.write_text("plant,900,925,950,975,1000\nP1,n.d.,n.d.,n.d.,n.d.,n.d.\n")
    leafdx.diagnose(tables[1], model, output=output)
    previous_content = output.read_bytes()
    with pytest.raises(leafdx.LeafdxError, match=r"results.csv is unchanged. .*broken.csv"):
        leafdx.diagnose(broken, model, output=output)
    assert output.read_bytes() == previous_content
    assert set(tmp_path.iterdir()) == {output, broken}


def test_exported_copy_has_the_equal_results_and_no_examples(drawn_model, drawn_unseen, tmp_path):
    leafdx.export(drawn_model, tmp_path / "shared.leafdx")
    shared = leafdx.load(tmp_path / "shared.leafdx")
    assert shared.diagnose(drawn_unseen) == drawn_model.diagnose(drawn_unseen)
    assert "file names, thumbnails, feature vectors" in drawn_model.info()["contents"]
    assert "no examples" in shared.info()["contents"]
    assert b"JFIF" not in (tmp_path / "shared.leafdx").read_bytes()
    assert not any(shared.training_set.names) and shared.training_set.features is None
    with pytest.raises(leafdx.LeafdxError, match="keeps no examples"):
        leafdx.teach(shared, drawn_unseen)


def test_control_characters_in_class_names_are_escaped(cli, tables, tmp_path):
    samples = [replace(sample, label=f"\x1b[2J{sample.label}\x9b") for sample in create_dataset().samples]
    leafdx.train(Dataset("spectra", samples), "svm", output=tmp_path / "m.leafdx")
    for arguments in (["info"], ["diagnose", tables[1], "-m"]):
        stdout = cli(*arguments, tmp_path / "m.leafdx").stdout
        assert "[2Jhealthy" in stdout
        assert not {"\x1b", "\x9b"} & set(stdout)
