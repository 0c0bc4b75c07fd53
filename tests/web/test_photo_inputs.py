"""Photo formats, invalid files and directory layouts, through the API."""

import base64
import io
import struct
import unicodedata
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.web.api_client import (
    ProjectClient,
    assert_success,
    build_multipart_files,
    post_diagnosis,
    read_directory_files,
)


def encode_image(photo, file_format, **options):
    buffer = io.BytesIO()
    photo.save(buffer, file_format, **options)
    return buffer.getvalue()


def decode_data_uri(uri):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(uri.split(",")[1]))), dtype=float)


@pytest.fixture(scope="module")
def leaf(test_photos):
    return Image.open(test_photos["blight"][0]).convert("RGB")


def test_formats_and_colour_modes_are_detected_from_content(client, leaf):
    files = {
        f"leaf.{image_format.lower()}": encode_image(leaf, image_format)
        for image_format in ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "AVIF")
    }
    files |= {
        "really-png.JPG": encode_image(leaf, "PNG"),
        "really-mpo.jpg": encode_image(leaf, "MPO", save_all=True, append_images=[leaf]),
        "no-ending": encode_image(leaf, "JPEG"),
        "palette.png": encode_image(leaf.quantize(), "PNG"),
        "cmyk.jpg": encode_image(leaf.convert("CMYK"), "JPEG"),
        "alpha.png": encode_image(leaf.convert("RGBA"), "PNG"),
    }
    results = post_diagnosis(client, files)
    assert [(result["input"], result["best_match"]) for result in results] == [(n, "blight") for n in files]


def test_heic_photo_has_jpeg_preview(client):
    (result,) = post_diagnosis(
        client, [Path(__file__).parents[1] / "files" / "leaf-spot.heic"], previews=True
    )
    assert result["best_match"] == "leaf spot" and result["preview"].startswith("data:image/jpeg")


def test_sixteen_bit_is_scaled_and_alpha_is_composited(client, leaf):
    grey, transparent, white = leaf.convert("L"), leaf.convert("RGBA"), leaf.copy()
    transparent.paste((0, 0, 0, 0), (0, 0, 256, 40))
    white.paste("white", (0, 0, 256, 40))
    sixteen_bit = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    photos = {"8.png": grey, "16.png": sixteen_bit, "clear.png": transparent, "white.png": white}
    scores = [
        r["unknown_score"]
        for r in post_diagnosis(client, {n: encode_image(p, "PNG") for n, p in photos.items()})
    ]
    assert scores[0] == scores[1] != scores[2] == scores[3]


def test_exif_orientation_applies_to_results_previews_and_overlays(client, leaf):
    upright, exif = leaf.crop((0, 32, 256, 224)), Image.Exif()
    exif[0x0112] = 6
    files = {
        "upright.png": encode_image(upright, "PNG"),
        "turned.png": encode_image(upright.rotate(90, expand=True), "PNG", exif=exif),
    }
    upright_result, rotated_result = post_diagnosis(client, files, previews=True)
    assert (upright_result["unknown_score"], upright_result["preview"]) == (
        rotated_result["unknown_score"],
        rotated_result["preview"],
    )
    first, second = (
        assert_success(client.post("/api/explain", files=build_multipart_files({n: files[n]}))) for n in files
    )
    assert (
        first == second
        and decode_data_uri(second["overlay"]).shape[0] < decode_data_uri(second["overlay"]).shape[1]
    )


def test_exif_orientation_applies_to_examples(client, leaf, test_photos):
    exif, models = Image.Exif(), []
    exif[0x0112] = 6
    for photo in (encode_image(leaf, "PNG"), encode_image(leaf.rotate(90), "PNG", exif=exif)):
        project = ProjectClient(client)
        project.add_files(
            {"a.png": photo, "b.jpg": test_photos["healthy"][0].read_bytes()}, labels=["blight", "healthy"]
        )
        models.append(client.get(f"{project.url}/model").content)
    assert models[0] == models[1] and models[0].startswith(b"PK")


@pytest.mark.parametrize("size", [(8000, 6000), (3000, 900), (100, 100)])
def test_explanation_preserves_image_edges(client, leaf, size):
    photo = leaf.resize(size, Image.Resampling.NEAREST)
    photo.paste((255, 0, 255), (size[0] - size[0] // 20, 0, *size))
    files = {"leaf.jpg": encode_image(photo, "JPEG")}
    assert post_diagnosis(client, files)[0]["status"] != "error"
    edge = decode_data_uri(
        assert_success(client.post("/api/explain", files=build_multipart_files(files)))["photo"]
    )[:, -2].mean(axis=0)
    assert edge[0] > 200 > 60 > edge[1]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_invalid_files_do_not_abort_request(client, leaf, spectra_table):
    valid_jpeg = encode_image(leaf, "JPEG")
    header = b"IHDR" + struct.pack(">IIBBBBB", 20_000, 11_000, 8, 2, 0, 0, 0)
    oversized_png = (
        b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"
    )
    files = {
        "empty.jpg": b"",
        "cut.jpg": valid_jpeg[:900],
        "huge.png": oversized_png,
        "scans.csv": spectra_table.read_bytes(),
    }
    expected_messages = ["empty", "damaged", "200 megapixels", "holds spectra"]
    *invalid_results, last = post_diagnosis(client, files | {"good.jpg": valid_jpeg}, previews=True)
    assert [
        (r["status"], message in r["note"])
        for r, message in zip(invalid_results, expected_messages, strict=True)
    ] == [("error", True)] * 4
    assert last["best_match"] == "blight"
    summary = ProjectClient(client).add_files(files | {"good.jpg": valid_jpeg}, labels=["blight"] * 5)
    assert (summary["added"], [problem["input"] for problem in summary["problems"]]) == (1, list(files))


def test_non_leaf_images_are_rejected(client):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (256, 256, 3), dtype=np.uint8))
    files = {
        "noise.png": encode_image(noise, "PNG"),
        "sky.png": encode_image(Image.new("RGB", (256, 256), "skyblue"), "PNG"),
    }
    assert {result["status"] for result in post_diagnosis(client, files)} <= {"unknown", "not_a_leaf"}


def test_other_crop_is_rejected(client, real_data):
    project, photos = ProjectClient(client), real_data / "photos"
    for directory in sorted((photos / "beans" / "train").iterdir()):
        project.add_files(sorted(directory.iterdir())[:4], labels=[directory.name] * 4)
    project.wait_until_trained()
    records = project.diagnose_files(sorted(photos.glob("coffee/test/*/*"))[::40])
    assert len(records) > 2 and {r["result"]["status"] for r in records} <= {"unknown", "not_a_leaf"}


def test_photo_outside_class_directories_is_unlabelled(client, photo_directory):
    names = ["trial/a.jpg", "trial/healthy/b.jpg", "trial/rust/c.jpg"]
    project = ProjectClient(client)
    project.add_directory(dict(zip(names, read_directory_files(photo_directory).values(), strict=False)))
    assert [item["name"] for item in project.get_json("/queue")] == names[:1]
    assert project.get_json("/items", class_id=2)[0] == {
        "id": 3,
        "name": names[2],
        "label": "rust",
        "class_ids": [2],
        "values": {},
    }


def test_system_files_are_skipped(client, photo_directory):
    photo = next(iter(read_directory_files(photo_directory).values()))
    system_files = [
        ".DS_Store",
        "rust/Thumbs.db",
        "rust/._x.jpg",
        "__MACOSX/rust/a.jpg",
        ".ipynb_checkpoints/b.jpg",
    ]
    files = read_directory_files(photo_directory) | {f"leaves/{name}": photo for name in system_files}
    files |= {
        "leaves/rust/notes.txt": b"wet day",
        "leaves/rust/walk.mp4": b"film",
        "leaves/rust/.hidden.jpg": photo,
    }
    project = ProjectClient(client)
    assert [skipped["input"] for skipped in project.plan_upload(files)["skipped"]] == [
        "leaves/rust/.hidden.jpg",
        "leaves/rust/notes.txt",
        "leaves/rust/walk.mp4",
    ]
    assert project.add_directory(files)["problems"] == []
    assert project.get_class_counts() == dict.fromkeys(("blight", "healthy", "leaf spot", "rust"), 4)


def test_label_spellings_merge_and_names_are_preserved(client, photo_directory):
    directories = ["Mildiú, 叶锈", unicodedata.normalize("NFD", "Mildiú, 叶锈"), "Healthy", "healthy "]
    names = [f"champ/{directory}/été 1.jpg" for directory in directories]
    project = ProjectClient(client, name="豆 é")
    project.add_directory(dict(zip(names, read_directory_files(photo_directory).values(), strict=False)))
    assert project.get_class_counts() == {"Healthy": 2, "Mildiú, 叶锈": 2}
    assert project.get_json("/items", class_id=1)[-1]["name"] == "champ/Healthy/été 1.jpg"
    assert (
        client.get(f"{project.url}/model")
        .headers["content-disposition"]
        .endswith("%E8%B1%86%20%C3%A9.leafdx")
    )


def test_split_directories_are_not_classes(client):
    paths = [f"set/{split}/{name}/1.jpg" for split in ("train", "test") for name in ("rust", "healthy")]
    plan = ProjectClient(client).plan_upload(paths)
    assert [(file["position"], file["label"]) for file in plan["files"]] == [(1, "healthy"), (0, "rust")]
    assert [skipped["input"] for skipped in plan["skipped"]] == [
        "set/test/healthy/1.jpg",
        "set/test/rust/1.jpg",
    ]


def test_test_split_classes_do_not_affect_labels(client):
    paths = [
        "set/train/healthy/1.jpg",
        "set/train/rust/1.jpg",
        "set/test/blight/1.jpg",
        "set/test/rust/1.jpg",
    ]
    assert [file["label"] for file in ProjectClient(client).plan_upload(paths)["files"]] == [
        "healthy",
        "rust",
    ]


def test_ambiguous_layout_returns_question(client):
    project, paths = ProjectClient(client), ["all/bean/rust/1.jpg", "all/pea/blight/1.jpg"]
    plan = project.plan_upload(paths)
    assert plan["files"] == []
    assert plan["question"] == {"classes": ["bean___rust", "pea___blight"], "plants": ["bean", "pea"]}
    assert [file["plant"] for file in project.plan_upload(paths, layout="plants")["files"]] == [
        "bean/rust",
        "pea/blight",
    ]


def test_training_requires_two_nonempty_classes(client, test_photos):
    project = ProjectClient(client)
    assert_success(client.post(f"{project.url}/classes", json={"name": "empty"}))
    project.add_files(test_photos["healthy"][:1], labels=["healthy"])
    assert project.wait_until_trained()["model"] is None
    assert 'only "healthy"' in client.get(f"{project.url}/model").json()["detail"]
    project.add_files(test_photos["blight"][:1], labels=["blight"])
    assert (
        project.wait_until_trained()["model"]["classes"] == ["blight", "healthy"]
        and project.get_class_counts()["empty"] == 0
    )
    assert project.diagnose_files(test_photos["blight"][1:])[0]["result"]["best_match"] == "blight"


def test_conflicting_duplicate_is_reported_and_stored_once(client, leaf):
    project, photo = ProjectClient(client), encode_image(leaf, "JPEG")
    summary = project.add_files(
        dict.fromkeys(("a.jpg", "b.jpg", "c.jpg"), photo), labels=["blight", "Blight", "rust"]
    )
    assert (summary["added"], summary["known"], project.get_class_counts()["blight"]) == (1, 1, 1)
    (problem,) = summary["problems"]
    assert problem["input"] == "c.jpg" and 'a.jpg, an example of "blight"' in problem["reason"]


def test_diagnosed_example_returns_stored_label(client, test_photos):
    project = ProjectClient(client)
    project.add_files([test_photos["healthy"][0], test_photos["rust"][0]], labels=["healthy", "rust"])
    project.wait_until_trained()
    assert [record["label"] for record in project.diagnose_files(test_photos["rust"])] == ["rust", None]


def test_exif_is_absent_from_all_responses(client, photo_directory):
    exif = Image.Exif()
    exif[0x010F] = "SECRET maker"
    exif.get_ifd(0x8825)[0x0012] = "SECRET datum"
    files = {
        name: encode_image(
            Image.open(io.BytesIO(content)), "JPEG", exif=exif, comment="SECRET", xmp=b"SECRET"
        )
        for name, content in read_directory_files(photo_directory).items()
        if "rust" in name or "healthy" in name
    }
    assert all(content.count(b"SECRET") == 4 for content in files.values())
    project, first_file = ProjectClient(client), dict([next(iter(files.items()))])
    project.add_directory(files)
    assert_success(client.post(f"{project.url}/report"))
    project.wait_until_trained()
    (record,) = project.diagnose_files(first_file)
    paths = ["items/1/preview", "items/1/preview?size=large", "report", "results.html"]
    responses = [
        client.get(f"{project.url}/{path}") for path in (*paths, f"results/{record['id']}/explanation")
    ]
    responses.append(
        client.post("/api/diagnose", files=build_multipart_files(first_file), data={"previews": True})
    )
    assert all(response.is_success for response in responses)
    contents = [response.content for response in responses]
    embedded = [base64.b64decode(part.split(b'"')[0]) for c in contents for part in c.split(b";base64,")[1:]]
    with zipfile.ZipFile(io.BytesIO(client.get(f"{project.url}/model").content)) as model:
        contents += map(model.read, model.namelist())
    assert len(embedded) >= 5 and not any(b"SECRET" in content for content in contents + embedded)
