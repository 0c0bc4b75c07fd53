"""Geographic positions, in WGS 84 decimal degrees."""

type Position = tuple[float, float]  # latitude, longitude

POSITION_COLUMNS = ("latitude", "longitude")
LOCATION_COLUMNS = (*POSITION_COLUMNS, "taken_at")


def create_position(latitude: float, longitude: float) -> Position | None:
    """Return None for NaN, for a value out of range, and for (0, 0), which means that there was no fix."""
    is_valid = abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude, longitude) != (0, 0)
    return (latitude, longitude) if is_valid else None
