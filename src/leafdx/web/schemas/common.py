"""The base class, and the bodies that several routers share."""

from collections.abc import Sequence
from itertools import islice, zip_longest
from typing import Annotated, Any, Literal

from fastapi import UploadFile
from pydantic import BaseModel, Field, computed_field

from leafdx.projects.errors import find_message_code
from leafdx.projects.uploads import Upload

ERROR_MESSAGE_KEY, ERROR_CODE_KEY, ERROR_VALUES_KEY = "detail", "code", "values"
MAX_INTEGER = 2**53  # exact in JavaScript, and within SQLite's range
MAX_LIST_LENGTH = 200_000
Name = Annotated[str, Field(max_length=1000)]
RowId = Annotated[int, Field(ge=0, le=MAX_INTEGER)]
RowIds = Annotated[list[RowId], Field(max_length=MAX_LIST_LENGTH)]
UploadKey = Annotated[
    str | None, Field(max_length=100, description="Any text. Requests with one key are undone as one upload.")
]


# A subclass's `title` is its name in /openapi.json. A field's `validation_alias` is its source attribute.
class Schema(BaseModel, from_attributes=True, validate_by_name=True):
    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__qualname__ = str(cls.model_config["title"])  # pydantic derives `$ref` from this


class UploadForm(Schema, title="UploadForm"):
    files: list[UploadFile] = Field(description="Photos, instrument files or tables of spectra.")
    quantity: Literal["reflectance", "absorbance"] | None = Field(None, description="If the files omit it.")

    def to_uploads(self, labels: Sequence[str] = (), plants: Sequence[str] = ()) -> list[Upload]:
        rows = islice(zip_longest(self.files, labels, plants), len(self.files))
        return [Upload(file.filename or "upload", file.file, label, plant) for file, label, plant in rows]


class NameRequest(Schema, title="Named"):
    name: Name


class Problem(Schema, title="Problem"):
    input: str
    reason: str

    @computed_field(description="Identifies a common reason, for translation.")  # type: ignore[prop-decorator]
    @property
    def code(self) -> str | None:
        return find_message_code(self.reason)
