"""The columns of ``diagnose --location``."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace

from leafdx.data.positions import LOCATION_COLUMNS
from leafdx.data.predictions import Prediction
from leafdx.data.samples import Sample
from leafdx.photos.geotags import read_geotag
from leafdx.tables.coordinates import get_position

logger = logging.getLogger(__name__)


class SampleLocator:
    """Adds `LOCATION_COLUMNS` to samples. An input table's own values take precedence over EXIF."""

    def __init__(self, per_plant: bool = False) -> None:
        self._per_plant = per_plant
        self._columns_by_plant: dict[str | None, dict[str, str]] = {}

    def locate_samples(self, samples: Iterable[Sample]) -> Iterator[Sample]:
        """Yield ``samples`` with the columns, and finally log how many have no position."""
        sample_count = missing_count = 0
        for sample in samples:
            position, taken_at = read_geotag(sample)
            position = get_position(sample.columns) or position
            degrees = [f"{value:.7f}" for value in position] if position else ["", ""]
            cells = [*degrees, sample.columns.get("taken_at") or taken_at]
            columns = dict(zip(LOCATION_COLUMNS, cells, strict=True))
            if self._per_plant and sample.group is not None:
                plant_columns = self._columns_by_plant.setdefault(sample.group, dict(columns))
                plant_columns.update(
                    {name: cell for name, cell in columns.items() if not plant_columns[name]}
                )
            sample_count += 1
            missing_count += position is None
            yield replace(sample, columns={**sample.columns, **columns})
        if missing_count:
            logger.warning(
                f"--location: {missing_count:,} of {sample_count:,} inputs have no GPS position. "
                "Messaging apps remove it; use the camera's original files."
            )

    def locate_plants(self, plants: Iterable[Prediction]) -> Iterator[Prediction]:
        """Give each aggregated prediction the first position and time among its plant's samples."""
        for plant in plants:
            columns = {**plant.sample.columns, **self._columns_by_plant.get(plant.sample.group, {})}
            yield replace(plant, sample=replace(plant.sample, columns=columns))
