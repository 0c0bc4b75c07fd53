"""An object in memory gives the same result as its file."""

import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageCms, ImageOps

import leafdx
from leafdx.data.samples import Sample
from leafdx.photos.decoding import decode_photo, read_photo


def list_probabilities(results):
    return [result.probabilities for result in results]


def remove_names(results):
    return [replace(result, input="", group=None) for result in results]


def create_noise_image(size=(40, 24)):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8))


def decode_pixels(source):
    return np.asarray(read_photo(Sample("photo", source), 256))


def test_photo_types_give_result_of_file(drawn_model, photo_paths):
    path = photo_paths[7]
    with Image.open(path) as image:
        pixels = np.asarray(image)
        inputs = [image, pixels, path.read_bytes(), bytearray(path.read_bytes()), Sample("leaf", pixels)]
        results = leafdx.diagnose(inputs, drawn_model)
    assert [result.input for result in results] == [str(path), "inputs[1]", "inputs[2]", "inputs[3]", "leaf"]
    expected = remove_names(drawn_model.diagnose(path))
    assert remove_names(results) == expected * 5
    assert remove_names(drawn_model.diagnose(pixels)) == expected
    assert remove_names(drawn_model.diagnose(path.read_bytes())) == expected
    assert remove_names(drawn_model.diagnose(np.stack([pixels, pixels]))) == expected * 2


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_exif_orientation_is_applied_once(tmp_path, suffix, orientation):
    path, exif = tmp_path / f"leaf{suffix}", Image.Exif()
    exif[0x0112] = orientation
    create_noise_image().save(path, exif=exif)
    expected = decode_pixels(path)
    assert expected.shape[:2] == ((24, 40) if orientation < 5 else (40, 24))
    with Image.open(path) as image:
        np.testing.assert_array_equal(decode_pixels(image), expected)
        for derived in (image.convert("RGB"), image, ImageOps.exif_transpose(image)):
            np.testing.assert_array_equal(decode_pixels(derived), expected)


def test_large_jpeg_is_decoded_as_its_file_until_modified(tmp_path):
    create_noise_image((1200, 1100)).save(path := tmp_path / "large.jpg")
    expected = decode_pixels(path)
    np.testing.assert_array_equal(decode_pixels(Image.open(io.BytesIO(path.read_bytes()))), expected)
    with Image.open(path) as image:
        image.load()
        np.testing.assert_array_equal(decode_pixels(image), expected)
        image.paste("red", (0, 0, 1200, 1100))
        assert (decode_pixels(image) == (255, 0, 0)).all()


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA", "CMYK", "I;16", "I", "F"])
def test_image_modes_are_decoded_as_their_files(mode):
    image, buffer = create_noise_image().convert("L" if mode == "I;16" else "RGB").convert(mode), io.BytesIO()
    if "A" in mode:
        image.putalpha(100)
    image.save(buffer, "TIFF")
    np.testing.assert_array_equal(decode_pixels(image), decode_photo(buffer.getvalue(), 256))


def test_colour_profile_and_unsupported_file_format_are_preserved(tmp_path):
    image = create_noise_image()
    image.save(tmp_path / "leaf.pcx")
    with Image.open(tmp_path / "leaf.pcx") as opened:
        np.testing.assert_array_equal(decode_pixels(opened), image)
    image.info["icc_profile"] = profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert Image.open(io.BytesIO(Sample("leaf", image).source)).info["icc_profile"] == profile


def test_invalid_items_give_error_results(drawn_model, photo_paths):
    truncated = Image.open(io.BytesIO(photo_paths[0].read_bytes()[:2000]))
    closed = create_noise_image()
    closed.close()
    inputs = [np.zeros((8, 8, 3)), np.zeros((3, 8, 8), np.uint8), 7, None, b"text", truncated, closed]
    causes = ["float64", "(3, 8, 8)", "type int", "None", "not a photo", "truncated", "closed"]
    for index, (result, cause) in enumerate(zip(drawn_model.diagnose(inputs), causes, strict=True)):
        assert (result.input, result.status) == (f"inputs[{index}]", "error")
        assert cause in result.note
    with pytest.raises(leafdx.LeafdxError, match="type dict"):
        drawn_model.diagnose({"rust": photo_paths})


def test_array_is_explained_and_written(drawn_model, photo_paths, tmp_path):
    pixels = np.asarray(Image.open(photo_paths[7]))
    leafdx.diagnose(pixels, drawn_model, explain=tmp_path / "pictures", output=tmp_path / "results.csv")
    (picture,) = (tmp_path / "pictures").rglob("*.png")
    assert np.asarray(Image.open(picture)).std() > 10
    assert pd.read_csv(tmp_path / "results.csv").best_match.tolist() == [photo_paths[7].parent.name]


def test_labelled_photo_containers_train_equal_models(photo_paths):
    paths = photo_paths[:2] + photo_paths[-2:]
    labels, images = [path.parent.name for path in paths], [Image.open(path) for path in paths]
    containers = [
        pd.DataFrame({"path": paths, "label": labels}),
        pd.DataFrame({"image": images, "label": labels}),
        {labels[0]: images[:2], labels[-1]: paths[2:]},
        [Sample(path.name, str(path), path.parent.name) for path in paths],
    ]
    first, *others = (list_probabilities(leafdx.train(data).diagnose(paths)) for data in containers)
    assert [max(row, key=row.get) for row in first] == labels
    assert others == [first] * 3
    taught = leafdx.teach(leafdx.train(containers[2]), {"new": Image.open(photo_paths[7])})
    assert taught.info()["classes"] == {labels[0]: 2, labels[-1]: 2, "new": 1}
    assert leafdx.check(containers[1]).counts == {labels[0]: 2, labels[-1]: 2}
    with pytest.raises(leafdx.LeafdxError, match="has no labels"):
        leafdx.train(images)
    for image in images:
        image.close()


def test_photo_dataframe_resolves_paths_and_passes_columns(drawn_model, photo_paths, monkeypatch):
    monkeypatch.chdir(photo_paths[0].parents[1])
    relative_path = f"{photo_paths[0].parent.name}/{photo_paths[0].name}"
    frame = pd.DataFrame({"photo": [relative_path, None, "absent.jpg"], "plot": ["007", "b", None]})
    results = drawn_model.diagnose(frame)
    assert results[0].probabilities == drawn_model.diagnose(photo_paths[0])[0].probabilities
    assert [result.status for result in results[1:]] == ["error", "error"]
    assert [result.columns for result in results] == [{"plot": "007"}, {"plot": "b"}, {"plot": ""}]
    frame["photo"] = pd.Series([photo_paths[0].read_bytes(), None, np.nan])
    in_memory = drawn_model.diagnose(frame)
    assert remove_names(in_memory)[0] == remove_names(results)[0]
    assert [(result.status, result.columns) for result in in_memory[1:]] == [
        (result.status, result.columns) for result in results[1:]
    ]


def test_spectra_dataframe_equals_csv_in_every_verb(scan_frame, scan_table, scan_model, tmp_path):
    expected = remove_names(scan_model.diagnose(scan_table))
    assert remove_names(leafdx.train(scan_frame, "plsda").diagnose(scan_frame)) == expected
    assert remove_names(leafdx.diagnose([scan_frame[:5], scan_frame[5:]], scan_model)) == expected
    assert leafdx.teach(scan_model, scan_frame[:2].assign(label="new")).info()["classes"]["new"] == 2
    from_frame, from_file = (leafdx.evaluate(data, method="plsda") for data in (scan_frame, scan_table))
    assert from_frame.to_dataframe().equals(from_file.to_dataframe())
    assert from_frame.to_dataframe().accuracy.tolist() == pytest.approx(
        [from_file.results[0].accuracy], abs=1e-3
    )
    leafdx.convert(scan_frame, tmp_path / "converted.csv")
    converted = pd.read_csv(tmp_path / "converted.csv")
    np.testing.assert_array_equal(converted.iloc[:, -125:], scan_frame.iloc[:, 2:])


def test_check_result_converts_to_dataframe(scan_frame):
    scan_frame.iloc[3, 10] = np.nan
    findings = leafdx.check(scan_frame).to_dataframe()
    assert list(findings) == ["finding", "input", "label", "suggested_label", "related_input", "note"]
    assert findings[findings.finding == "unreadable"].input.tolist() == ["DataFrame.csv#4"]


def test_dataframe_index_is_read_unless_it_numbers_rows(scan_frame, scan_model):
    expected = remove_names(scan_model.diagnose(scan_frame))
    bands = scan_frame.iloc[:, 2:]
    for index in ("plant", ["plant", "label"]):
        assert remove_names(scan_model.diagnose(scan_frame.set_index(index))) == expected
    assert remove_names(scan_model.diagnose(scan_frame[::-1])) == expected[::-1]
    assert [result.columns for result in scan_model.diagnose(bands.set_axis(range(900, 924)))] == [{}] * 24
    transposed = bands.T.add_prefix("leaf ")
    assert list_probabilities(scan_model.diagnose(transposed)) == list_probabilities(expected)
    transposed.index = transposed.index.astype(float).round().astype(int)
    assert [each.best_match for each in scan_model.diagnose(transposed)] == scan_frame.label.tolist()


def test_missing_value_gives_error_for_its_row_only(scan_frame, scan_model):
    scan_frame.iloc[1, 10] = np.nan
    results = scan_model.diagnose(scan_frame[:3].convert_dtypes())
    assert [result.status == "error" for result in results] == [False, True, False]
    assert f"{float(scan_frame.columns[10]):g} nm" in results[1].note


def test_diagnosis_imports_neither_pandas_nor_sklearn(scan_model, scan_table, tmp_path):
    scan_model.save(tmp_path / "model.leafdx")
    script = (
        "import sys, leafdx; leafdx.diagnose(*sys.argv[1:])._repr_html_(); leafdx.embed(*sys.argv[1:]);"
        "print(sorted({'pandas', 'sklearn'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", script, scan_table, tmp_path / "model.leafdx"]
    assert subprocess.check_output(command, text=True) == "[]\n"
