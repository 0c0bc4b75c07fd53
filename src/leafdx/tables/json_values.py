"""Conversion of Python and NumPy values to strict JSON values."""

import math
from typing import Any


def convert_to_json_value(value: Any) -> Any:
    """Recursively convert NumPy values to built-in types, tuples to lists, and NaN or infinity to None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: convert_to_json_value(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [convert_to_json_value(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
