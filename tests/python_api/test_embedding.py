import numpy as np
import pytest
from PIL import Image

import leafdx


def test_photo_embeddings_equal_training_features(drawn_model, drawn_examples, photo_paths):
    embeddings = leafdx.embed(drawn_examples)
    np.testing.assert_array_equal(embeddings, drawn_model.training_set.features)
    assert embeddings.dtype == np.float32
    np.testing.assert_array_equal(leafdx.embed(np.asarray(Image.open(photo_paths[3]))), embeddings[3:4])


def test_model_embeddings_equal_novelty_references(drawn_model, drawn_examples, scan_model, scan_frame):
    for model, inputs in ((drawn_model, drawn_examples), (scan_model, scan_frame)):
        np.testing.assert_allclose(
            leafdx.embed(inputs, model), model.pipeline.novelty_detector.references, atol=1e-5
        )


def test_spectra_without_model_give_band_values(scan_frame):
    np.testing.assert_allclose(leafdx.embed(scan_frame.iloc[:, ::-1]), scan_frame.iloc[:, 2:], rtol=1e-6)


def test_invalid_input_is_named(photo_paths, scan_frame, scan_model):
    scan_frame.iloc[2, 10] = np.nan
    for arguments, message in [
        (([photo_paths[0], b"text"],), r"inputs\[1\]: .*not a photo"),
        (("absent.jpg",), "absent.jpg: "),
        ((scan_frame,), "DataFrame.csv#3: "),
        ((scan_frame, scan_model), "DataFrame.csv#3: "),
        ((photo_paths[0], scan_model), "for spectra"),
        ((np.ones((4, 125)),), r"DataFrame\(values, columns=wavelengths\)"),
        (([],), "empty"),
    ]:
        with pytest.raises(leafdx.LeafdxError, match=message):
            leafdx.embed(*arguments)
