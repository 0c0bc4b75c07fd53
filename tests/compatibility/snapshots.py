"""Load snapshots of release 0.2.0 and compare with them. Additions are allowed; removals are not."""

import json
import math
from pathlib import Path

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "files" / "version-1"
SNAPSHOT_DIRECTORY = FIXTURE_DIRECTORY / "snapshots"

# Int8 rounding in the backbone differs between processors far more than float32 rounding does.
INT8_TOLERANCE = 0.02
FLOAT32_TOLERANCE = 0.004
_AFFECTED_PERCENT_TOLERANCE = 0.5
_FREE_TEXT_KEYS = {"note", "reason", "detail"}


def load_snapshot(name):
    return json.loads((SNAPSHOT_DIRECTORY / f"{name}.json").read_bytes())


def find_differences(actual, expected, tolerance=0.0, path="$"):
    """List the JSON paths at which `actual` lacks or changes a value of `expected`.

    `tolerance` is absolute, and for `unknown_score` also twice that, relative. With a nonzero `tolerance`,
    free text is compared only as empty or not. With none, as for stored values, everything must be equal.
    """
    key = path.rpartition(".")[2]
    match expected, actual:
        case dict(), dict():
            return [f"{path}.{name} is missing" for name in expected.keys() - actual.keys()] + [
                difference
                for name in sorted(expected.keys() & actual.keys())
                for difference in find_differences(actual[name], expected[name], tolerance, f"{path}.{name}")
            ]
        case list(), list() if len(actual) == len(expected):
            return [
                difference
                for index, pair in enumerate(zip(actual, expected, strict=True))
                for difference in find_differences(*pair, tolerance, f"{path}[{index}]")
            ]
        case float(), float() if key == "affected_percent":
            is_equal = abs(actual - expected) <= (_AFFECTED_PERCENT_TOLERANCE if tolerance else 0)
        case float(), float():
            relative_tolerance = 2 * tolerance if key == "unknown_score" else 0
            is_equal = math.isclose(actual, expected, abs_tol=tolerance, rel_tol=relative_tolerance)
        case str(), str() if tolerance and key in _FREE_TEXT_KEYS:
            is_equal = bool(actual) == bool(expected)
        case _:
            is_equal = type(actual) is type(expected) and actual == expected
    return [] if is_equal else [f"{path} is {actual!r:.200}, expected {expected!r:.200}"]


def list_typed_paths(value, path="$"):
    """Return the set of `path` and `path: type` for each value in a JSON document. Null has no type."""
    paths = {path}
    match value:
        case dict():
            paths = paths.union(*(list_typed_paths(item, f"{path}.{key}") for key, item in value.items()))
        case list():
            paths = paths.union(*(list_typed_paths(item, f"{path}[]") for item in value))
        case None:
            return paths
    return {*paths, f"{path}: {type(value).__name__}"}


def list_openapi_constraints(value, path="$"):
    """Return the set of `path = value` for an OpenAPI document, without its prose and its list order."""
    match value:
        case dict():
            return {
                constraint
                for key, item in value.items()
                if not (key in {"description", "summary", "title", "version"} and isinstance(item, str))
                and key != "tags"
                for constraint in {f"{path}.{key}", *list_openapi_constraints(item, f"{path}.{key}")}
            }
        case list():
            return {
                constraint
                for item in value
                for constraint in list_openapi_constraints(
                    item, f"{path}[{item.get('name', '') if isinstance(item, dict) else ''}]"
                )
            }
    return {f"{path} = {json.dumps(value)}"}
