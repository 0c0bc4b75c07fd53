"""The snapshot comparisons accept additions, and detect each kind of removal or change."""

import copy

import pytest

from tests.compatibility.snapshots import (
    find_differences,
    list_openapi_constraints,
    list_typed_paths,
    load_snapshot,
)

ROW = {"status": "ok", "confidence": 0.9, "note": "Blurred.", "alternatives": ["rust"]}


def test_added_key_rounding_and_rewording_are_accepted():
    assert find_differences(ROW | {"region": 1, "confidence": 0.901, "note": "Soft."}, ROW, 0.004) == []


@pytest.mark.parametrize(
    "change",
    [{"status": "unknown"}, {"confidence": 0.91}, {"confidence": None}, {"note": ""}, {"alternatives": []}],
)
def test_changed_value_is_detected(change):
    (difference,) = find_differences(ROW | change, ROW, 0.004)
    assert difference.startswith(f"$.{next(iter(change))} ")


def test_removed_key_and_changed_type_are_detected():
    assert find_differences({}, {"status": "ok"}) == ["$.status is missing"]
    assert list_typed_paths(ROW) - list_typed_paths(ROW | {"confidence": "0.9"}) == {"$.confidence: float"}


def test_openapi_operation_id_is_compared_and_summary_is_not():
    expected = load_snapshot("openapi")
    changed = copy.deepcopy(expected)
    changed["paths"]["/api/diagnose"]["post"] |= {"operationId": "renamed", "summary": "Reworded"}
    (difference,) = list_openapi_constraints(expected) - list_openapi_constraints(changed)
    assert difference.startswith("$.paths./api/diagnose.post.operationId = ")
