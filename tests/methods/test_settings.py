import numpy as np
import pytest

from leafdx.methods.registry import load_method
from leafdx.runtime.errors import LeafdxError


@pytest.mark.parametrize(
    ("kind", "method", "settings", "message"),
    [
        ("photos", "lstm", {"optimizer": "sgd"}, "optimizer cannot be 'sgd'.*'si-bmo', 'blue-monkey'"),
        ("photos", "lstm", {"start": "zero"}, "start cannot be 'zero'.*'gradient' or 'random'"),
        ("photos", "lstm", {"steps": 0}, "steps cannot be 0.*greater than or equal to 1"),
        ("photos", "lstm", {"hidden": 2.5}, "hidden cannot be 2.5.*integer"),
        ("photos", "lstm", {"population": 100, "evaluations": 50}, "population=100.*evaluations=50"),
        ("photos", "forest", {"trees": True}, "trees cannot be True"),
        ("photos", "forest", {"trees": "10001"}, "less than or equal to 10000"),
        ("photos", "auto", {"strength": float("nan")}, "strength cannot be nan"),
        ("photos", "auto", {"seed": -1}, "seed cannot be -1"),
        ("spectra", "svm", {"pretreatment": "wavelet"}, "'SNV', 'MSC'"),
        ("spectra", "svm", {"gamma": -1}, "gamma cannot be -1.*greater than 0"),
        ("spectra", "svm", {"window": "1"}, "window cannot be '1'.*greater than or equal to 3"),
        ("spectra", "auto", {"wavelengths": [1, 2]}, "no setting 'wavelengths'. It has: seed, kernels"),
    ],
)
def test_invalid_setting_raises(kind, method, settings, message):
    with pytest.raises(LeafdxError, match=message):
        load_method(kind, method).create_estimator(settings)


def test_settings_are_converted_to_builtin_types():
    settings = {"window": "9", "C": np.float32(0.5), "gamma": "1e-3", "seed": np.int64(3), "polyorder": 2.0}
    estimator = load_method("spectra", "svm").create_estimator(settings)
    assert [repr(getattr(estimator, name)) for name in settings] == ["9", "0.5", "0.001", "3", "2"]
