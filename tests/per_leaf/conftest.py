import pytest
from PIL import Image

from tests.per_leaf.scene_factories import draw_field_photo, draw_leaf_sheet


@pytest.fixture(scope="session")
def picture_directory(tmp_path_factory):
    """A field photo, a picture without a leaf, and a sheet. Read-only."""
    directory = tmp_path_factory.mktemp("pictures")
    draw_field_photo().save(directory / "field.png")
    Image.new("RGB", (300, 200), (90, 130, 220)).save(directory / "none.png")
    draw_leaf_sheet().save(directory / "sheet.png")
    return directory
