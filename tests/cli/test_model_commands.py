"""Edge cases of training data and model files, through the CLI."""

import json
import zipfile
from dataclasses import replace

import pytest
from PIL import Image

import leafdx
from leafdx.data.samples import Dataset
from leafdx.photos.synthetic import draw_leaf
from leafdx.serialization.model_archive import FORMAT_NAME, FORMAT_VERSION
from leafdx.spectra.simulated import simulated_samples, write_simulated_tables


def test_exif_orientation_gives_identical_model_and_outputs(cli, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    exif.get_ifd(0x8825)[0x1C] = "SECRETFIELD"  # the name of the GPS area
    outputs = []
    for is_rotated in (False, True):
        directory = tmp_path / f"rotated-{is_rotated}"
        for name in ("healthy", "rust"):
            (directory / "leaves" / name).mkdir(parents=True)
            leaf, path = draw_leaf(name, 1).crop((0, 20, 256, 236)), directory / "leaves" / name / "a.png"
            leaf.rotate(90, expand=True).save(path, exif=exif) if is_rotated else leaf.save(path)
        cli("train", "leaves", "-o", "m.leafdx", cwd=directory)
        cli("diagnose", "leaves/rust", "-m", "m.leafdx", "-o", "r.jsonl", "--explain", "why", cwd=directory)
        (picture,) = (directory / "why").iterdir()
        outputs.append(
            [path.read_bytes() for path in (directory / "m.leafdx", directory / "r.jsonl", picture)]
        )
    assert b"SECRETFIELD" in path.read_bytes()
    assert outputs[0] == outputs[1]
    assert json.loads(outputs[1][1])["best_match"] == "rust"


@pytest.mark.parametrize("message", ["truncated", "newer release", "is for photos"])
def test_unusable_model_exits_with_cause(message, cli, photo_model_path, tmp_path):
    path, content = tmp_path / "m.leafdx", photo_model_path.read_bytes()
    path.write_bytes(content[: len(content) // 2] if message == "truncated" else content)
    if message == "newer release":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(
                "manifest.json", json.dumps({"format": FORMAT_NAME, "version": FORMAT_VERSION + 1})
            )
    assert (
        message in cli("diagnose", write_simulated_tables(tmp_path / "scans")[1], "-m", path, status=2).stderr
    )


def test_other_crop_and_non_leaf_images_are_rejected(cli, real_data, tmp_path):
    photos = real_data / "photos"
    for directory in (photos / "coffee" / "train").iterdir():
        (tmp_path / "coffee" / directory.name).mkdir(parents=True)
        for photo in sorted(directory.iterdir())[:3]:
            (tmp_path / "coffee" / directory.name / photo.name).write_bytes(photo.read_bytes())
    cli("train", "coffee", "-o", "m", cwd=tmp_path)
    novel_paths = sorted([*photos.glob("beans/test/*/*"), *photos.glob("not-a-leaf/**/*.*")])[::20]
    cli("diagnose", *novel_paths, "-m", "m", "-o", "r.jsonl", cwd=tmp_path)
    statuses = {json.loads(line)["status"] for line in (tmp_path / "r.jsonl").read_bytes().splitlines()}
    assert statuses == {"unknown", "not_a_leaf"}


def test_advice_is_limited_to_ten_lines_and_a_count(cli, tmp_path):
    samples = [replace(sample, label=sample.group) for sample in simulated_samples(3, 2)]
    leafdx.train(Dataset("spectra", samples), "plsda", output=tmp_path / "m.leafdx")
    advice = json.loads(cli("info", tmp_path / "m.leafdx", "--json").stdout)["advice"]
    stdout = cli("info", tmp_path / "m.leafdx").stdout
    assert len(advice) == 15
    assert [line for line in stdout.splitlines() if line.startswith("Add examples")] == advice[:10]
    assert "... and 5 more." in stdout


@pytest.mark.parametrize(("options", "expected"), [([], True), (["--no-cache"], False)])
def test_no_cache_option_disables_the_cache(
    options, expected, cli, drawn_unseen, photo_model_path, tmp_path, monkeypatch
):
    monkeypatch.setenv("LEAFDX_CACHE", str(tmp_path))
    cli("diagnose", drawn_unseen / "rust", "-m", photo_model_path, *options)
    assert (tmp_path / "embeddings").exists() == expected
