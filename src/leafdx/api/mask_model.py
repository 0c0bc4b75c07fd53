"""The model that `train --masks` makes from photos without classes."""

from typing import Any, NoReturn

from leafdx.api.backups import save_with_backup
from leafdx.api.model import Model
from leafdx.api.output_validation import MODEL_OUTPUT, reserve_output
from leafdx.data.features import FeatureExtractor
from leafdx.data.mask_summary import NO_CLASSES_MESSAGE
from leafdx.runtime.atomic_files import PathLike
from leafdx.runtime.errors import LeafdxError
from leafdx.serialization.model_archive import load_content, serialize_model


class MaskModel(Model):
    """A model for `measure` alone. Whatever needs classes raises `LeafdxError`."""

    extractor: FeatureExtractor

    def __init__(self, extractor: FeatureExtractor) -> None:
        object.__setattr__(self, "extractor", extractor)
        object.__setattr__(self, "about", {})

    def __getattr__(self, name: str) -> NoReturn:
        if name in self.__dataclass_fields__:
            raise LeafdxError(f"This model {NO_CLASSES_MESSAGE}")
        raise AttributeError(name)

    def __repr__(self) -> str:
        return "<Model of lesion masks, for measure>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_model, (serialize_model(self.extractor),)

    def _repr_html_(self) -> str:
        from leafdx.data.html_views import render_paragraphs, render_view
        from leafdx.data.mask_summary import describe_mask_summary

        description = describe_mask_summary(self.info()["masks"])
        return render_view("leafdx model of lesion masks", render_paragraphs([description]))

    def save(self, path: PathLike) -> None:
        with reserve_output(path, MODEL_OUTPUT):
            save_with_backup(self.extractor, path)

    def info(self) -> dict[str, Any]:
        return {
            "kind": "masks",
            "classes": {},
            "contents": self.describe_contents(),
            **self.extractor.get_metadata(),
        }

    def describe_contents(self) -> str:
        return "The model file holds no photo and no mask, only weights. It serves `leafdx measure -m` alone."


def _unpickle_model(content: bytes) -> MaskModel:
    extractor = load_content(content)
    assert isinstance(extractor, FeatureExtractor)
    return MaskModel(extractor)
