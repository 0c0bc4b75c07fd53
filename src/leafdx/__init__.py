"""Name a crop's leaf diseases from a handful of labelled photos or near-infrared scans.

>>> model = leafdx.train("apple/")  # doctest: +SKIP
>>> model.diagnose("orchard/")  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from leafdx.api.conversion import convert as convert
    from leafdx.api.demo import demo as demo
    from leafdx.api.diagnosis import diagnose as diagnose
    from leafdx.api.embedding import embed as embed
    from leafdx.api.estimators.photos import PhotoClassifier as PhotoClassifier
    from leafdx.api.estimators.regression import SpectraRegressor as SpectraRegressor
    from leafdx.api.estimators.spectra import SpectraClassifier as SpectraClassifier
    from leafdx.api.evaluation import check as check
    from leafdx.api.evaluation import evaluate as evaluate
    from leafdx.api.measurement import measure as measure
    from leafdx.api.model import Model as Model
    from leafdx.api.model_files import export as export
    from leafdx.api.model_files import info as info
    from leafdx.api.model_files import load as load
    from leafdx.api.reproduction import reproduce as reproduce
    from leafdx.api.summarising import summarise as summarise
    from leafdx.api.training import teach as teach
    from leafdx.api.training import train as train
    from leafdx.api.transfer import transfer as transfer
    from leafdx.data.results import Result as Result
    from leafdx.runtime.errors import LeafdxError as LeafdxError

# Each name is imported on first use, so that start-up loads only what the command needs.
_MODULE_BY_NAME = {
    "LeafdxError": "runtime.errors",
    "Model": "api.model",
    "PhotoClassifier": "api.estimators.photos",
    "Result": "data.results",
    "SpectraClassifier": "api.estimators.spectra",
    "SpectraRegressor": "api.estimators.regression",
    "check": "api.evaluation",
    "convert": "api.conversion",
    "demo": "api.demo",
    "diagnose": "api.diagnosis",
    "embed": "api.embedding",
    "evaluate": "api.evaluation",
    "export": "api.model_files",
    "info": "api.model_files",
    "load": "api.model_files",
    "measure": "api.measurement",
    "reproduce": "api.reproduction",
    "summarise": "api.summarising",
    "teach": "api.training",
    "train": "api.training",
    "transfer": "api.transfer",
}
__all__ = list(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'leafdx' has no attribute {name!r}")
    return getattr(import_module(f"leafdx.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
