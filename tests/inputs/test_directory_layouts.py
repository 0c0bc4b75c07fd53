import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from leafdx.inputs import traversal
from leafdx.inputs.datasets import load_dataset
from leafdx.inputs.discovery import iter_samples, read_samples_from_bytes
from leafdx.runtime.errors import LeafdxError
from tests.inputs.file_factories import build_table_rows, create_file_tree, read_samples, write_file

requires_posix = pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")


def get_labels(samples):
    return [sample.label for sample in samples]


def test_system_files_are_ignored(caplog):
    root = create_file_tree(
        "a/1.JPG", "b/2.heic", "a/._1.JPG", "__MACOSX/a/._1.JPG", "b/.ipynb_checkpoints/2.jpg"
    )
    for name in (".DS_Store", "a/Thumbs.db", "a/notes.txt", "b/report.pdf", "list.csv", "~$list.xlsx"):
        write_file(root / name, "some words, here")
    data = load_dataset(root)
    assert (data.kind, get_labels(data.samples), data.problems) == ("photos", ["a", "b"], [])
    reported = re.findall(r"data[^\s,:]+", " ".join(caplog.messages))
    assert sorted(Path(name).name for name in reported) == ["list.csv", "notes.txt", "report.pdf"]
    assert len(read_samples(root, kind="photos")) == 2


def test_photo_like_files_are_read_or_reported(caplog):
    data = load_dataset(
        create_file_tree("a/1.jpg", "a/no suffix", "a/2.txt", "a/3.CR2", "a/.4.jpg", "loose.jpg")
    )
    assert [Path(sample.name).name for sample in data.samples] == ["1.jpg", "2.txt", "no suffix"]
    assert [Path(problem.input).name for problem in data.problems] == ["3.CR2", "loose.jpg"]
    assert ".4.jpg" in caplog.text


def test_class_name_spellings_are_canonicalized():
    root = create_file_tree(
        "Healthy/1.jpg", "healthy /2.jpg", "oi\u0308dium/3.jpg", "oïdium/4.jpg", "锈病, 2/5 é.jpg"
    )
    assert get_labels(load_dataset(root).samples) == ["Healthy", "Healthy", "oïdium", "oïdium", "锈病, 2"]


def test_plant_directories_define_unique_groups():
    root = create_file_tree("healthy/p1/a/1.jpg", "healthy/p1/b/2.jpg", "healthy/3.jpg", "rust/p1/1.jpg")
    groups = [sample.group and Path(sample.group).as_posix() for sample in load_dataset(root).samples]
    assert groups == [None, "data/healthy/p1", "data/healthy/p1", "data/rust/p1"]


@pytest.mark.parametrize("pattern", ["{split}/{label}", "{label}/{split}"])
@pytest.mark.parametrize("test", ["test", "Validation"])
def test_split_directories_are_not_classes(pattern, test):
    pairs = [("train", "Healthy"), ("train", "rust"), (test, "healthy"), (test, "scab")]
    data = load_dataset(
        create_file_tree(*(pattern.format(split=split, label=label) + "/1.jpg" for split, label in pairs))
    )
    assert (get_labels(data.samples), get_labels(data.test)) == (["Healthy", "rust"], ["Healthy", "scab"])


def test_test_directory_is_a_split_only_with_train_and_labels(caplog):
    assert get_labels(load_dataset(create_file_tree("control/1.jpg", "test/1.jpg")).samples) == [
        "control",
        "test",
    ]
    assert load_dataset(create_file_tree("x/train/a/1.jpg", "x/test/1.jpg") / "x").test is None
    assert "no class directories" in caplog.text


@pytest.mark.parametrize("inner", [("healthy", "Early_blight"), ("roya", "mancha angular")])
def test_ambiguous_layout_requires_layout_option(inner):
    root = create_file_tree(*(f"{crop}/{name}/1.jpg" for crop in ("bean", "potato") for name in inner))
    with pytest.raises(LeafdxError, match=r"--layout classes.*--layout plants"):
        load_dataset(root)
    assert set(get_labels(load_dataset(root, layout="plants").samples)) == {"bean", "potato"}
    assert set(get_labels(load_dataset(root, layout="classes", crop="Bean").samples)) == {
        f"bean___{n}" for n in inner
    }


@pytest.mark.parametrize("plant", ["plant 1", "north", "{}_a", "{}_07", "B"])
def test_plant_directories_are_not_classes(plant):
    root = create_file_tree(*(f"{label}/{plant.format(label)}/1.jpg" for label in ("healthy", "rust")))
    assert get_labels(load_dataset(root).samples) == ["healthy", "rust"]


def test_crop_option_filters_classes():
    root = create_file_tree("Corn_(maize)___rust/1.jpg", "Apple___scab/1.jpg")
    assert get_labels(load_dataset(root, crop="corn").samples) == ["Corn_(maize)___rust"]
    with pytest.raises(LeafdxError, match="Choose from: Apple, Corn"):
        load_dataset(root, crop="rice")


def test_empty_class_is_reported(caplog):
    write_file("data/blight/notes.txt", "none yet")
    assert get_labels(load_dataset(create_file_tree("rust/1.jpg", "scab/1.jpg")).samples) == ["rust", "scab"]
    assert "'blight' is left out" in caplog.text


def test_unusable_directories_raise_specific_errors():
    Path("empty").mkdir()
    for path, message in [
        (create_file_tree("1.jpg"), "no class directories"),
        ("empty", "no photos"),
        ("typo", "no such"),
    ]:
        with pytest.raises(LeafdxError, match=message):
            load_dataset(path)


def test_photo_table_provides_labels_and_groups():
    create_file_tree("img/é 1.jpg", "img/2.jpg", "img/3.jpg")
    rows = "Survey\nplant;Photo;disease\n"
    rows += "p;img\\e\u0301 1.jpg;rust\np;img/2.jpg;rust\nq;img/3.jpg;scab\nq;gone.jpg;scab\n"
    data = load_dataset(write_file("data/list.csv", rows))
    assert data.kind == "photos"
    assert [(s.source.is_file(), s.label, s.group) for s in data.samples] == [
        *[(True, "rust", "p")] * 2,
        (True, "scab", "q"),
    ]
    assert [problem.input for problem in data.problems] == ["gone.jpg"]


def test_uploaded_table_never_opens_paths():
    (sample,) = read_samples_from_bytes(
        "list.csv", f"path,label\n{write_file('a.jpg').resolve()},rust\n".encode()
    )
    assert sample.source is None
    samples = read_samples_from_bytes("t.csv", build_table_rows(label="aabb", plant="pqrr").read_bytes())
    assert [(sample.label, sample.group) for sample in samples] == list(zip("aabb", "pqrr", strict=True))


def test_inputs_are_ordered_and_grouped_by_directory(monkeypatch):
    monkeypatch.setattr(traversal, "_PAGE_SIZE", 2)
    names = ["a.jpg", "b/1.jpg", "b/2.jpg", "b/3.jpg", "b/4.jpg", "c.jpg"]
    samples = read_samples([write_file("z.jpg"), create_file_tree(*reversed(names)), "typo.jpg"])
    assert [Path(s.name).as_posix() for s in samples] == ["z.jpg", *(f"data/{n}" for n in names), "typo.jpg"]
    assert [s.group for s in samples[1:4]] == [None, *[str(Path("data/b"))] * 2]
    assert "no such file" in samples[-1].error


def test_traversal_is_lazy():
    samples = iter_samples(create_file_tree("a/1.jpg", "b/1.jpg"))
    next(samples)
    write_file("data/b/2.jpg")
    assert len(list(samples)) == 2


@requires_posix
def test_traversal_handles_cycles_broken_links_and_pipes():
    root = create_file_tree("a/1.jpg")
    (root / "a/up").symlink_to("..")
    (root / "a/2.jpg").symlink_to("nowhere")
    os.mkfifo(root / "a/3.jpg")
    assert [bool(sample.error) for sample in read_samples(root)] == [False, True, True]


def test_kind_mismatch_is_reported():
    with pytest.raises(LeafdxError, match="for spectra, and the input holds photos"):
        read_samples(create_file_tree("1.jpg"), kind="spectra")
    assert [bool(s.error) for s in read_samples([build_table_rows(label="ab"), "data"], kind="photos")] == [
        True,
        False,
    ]


def test_photo_diagnosis_imports_no_training_library(small_photo_directory, photo_model_path):
    code = "import sys, leafdx.api.diagnosis as d; d.diagnose(*sys.argv[1:], output='r.csv')"
    code += "; print(*sys.modules)"
    photo = next(small_photo_directory.rglob("*.*"))
    process = subprocess.run(
        [sys.executable, "-c", code, photo, photo_model_path], capture_output=True, check=True
    )
    assert not {b"scipy", b"sklearn", b"matplotlib", b"torch", b"onnx"} & set(process.stdout.split())
