"""The registry of method names."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from leafdx.runtime.errors import LeafdxError

if TYPE_CHECKING:
    from leafdx.data.samples import Kind
    from leafdx.methods.base import Estimator, Method

# Each name maps to the "module:attribute" of its `Method`. A module loads only when its method is used.
METHODS: dict[str, dict[str, str]] = {
    "photos": {
        "auto": "photos.ridge:METHOD",
        "siamese": "photos.siamese:METHOD",
        "lstm": "photos.lstm:METHOD",
        "forest": "photos.baselines:FOREST_METHOD",
        "svm": "photos.baselines:SVM_METHOD",
        "resnet": "photos.baselines:RESNET_METHOD",
        "alexnet": "photos.baselines:ALEXNET_METHOD",
        "vgg": "photos.baselines:VGG_METHOD",
        "cnn": "photos.baselines:CNN_METHOD",
        "lgp-svm": "photos.baselines:LGP_SVM_METHOD",
        "dbn": "photos.baselines:DBN_METHOD",
        "gru": "photos.baselines:GRU_METHOD",
    },
    "spectra": {
        "auto": "spectra.stacking:METHOD",
        "cnn": "spectra.cnn:METHOD",
        "svm": "spectra.svm:METHOD",
        "bp": "spectra.mlp:METHOD",
        "plsda": "spectra.pls:METHOD",
    },
}
# The estimator of traits that goes with a method, and the estimator of a model that has only traits.
REGRESSORS: dict[str, dict[str, str]] = {
    "photos": {"auto": "photos:PhotoRegressor"},
    "spectra": {"auto": "spectra:EnsembleRegressor", "pls": "pls:PlsRegressor"},
}
_ONE_CLASS_ESTIMATORS = {"photos": "OneClassPhotoEstimator", "spectra": "OneClassSpectrumEstimator"}
_CLASS_METHODS = {("spectra", "pls"): "plsda"}  # of the trait methods that have another name for classes


def load_method(kind: Kind, name: str) -> Method:
    """Import and return the method ``name`` for inputs of ``kind``."""
    name = _CLASS_METHODS.get((kind, name), name)
    if name not in METHODS[kind]:
        choices = ", ".join(METHODS[kind] | REGRESSORS[kind])
        raise LeafdxError(f"There is no method {name!r} for {kind}. Choose from: {choices}.")
    method: Method = resolve_name(f"leafdx.methods.{METHODS[kind][name]}")
    return method


def load_regressor(kind: Kind, name: str) -> type[Estimator]:
    """Import and return the class that predicts traits in the method ``name``."""
    name = next((key[1] for key, value in _CLASS_METHODS.items() if value == name), name)
    if name not in REGRESSORS[kind]:
        choices = " or ".join(REGRESSORS[kind])
        raise LeafdxError(f"The method {name!r} predicts no numeric trait. With --target, choose {choices}.")
    regressor_class: type[Estimator] = resolve_name(f"leafdx.methods.regression.{REGRESSORS[kind][name]}")
    return regressor_class


def load_one_class_estimator(kind: Kind) -> type[Estimator]:
    """Import and return the class that takes the classifier's place in a model without classes."""
    name = f"leafdx.methods.regression.one_class:{_ONE_CLASS_ESTIMATORS[kind]}"
    estimator_class: type[Estimator] = resolve_name(name)
    return estimator_class
