"""Brush strokes on rectangular leaves, whose areas are known."""

import numpy as np
import pytest

from leafdx.photos.sheets.picture import BACKGROUND, HEALTHY, LESION, LeafMasks
from leafdx.projects.errors import ProjectError
from leafdx.projects.sheets.brush import Stroke, apply_strokes
from leafdx.projects.sheets.leaves import SheetLeaf, compose_labels, decode_leaves, encode_leaves

FRAME = (0, 0, 400, 300)


def create_leaf(left, top, width=100, height=100, has_colour=True):
    tissue, empty = np.ones((height, width), bool), np.zeros((height, width), bool)
    lesions = (empty, 0) if has_colour else (None, None)
    return SheetLeaf(
        LeafMasks((left, top, left + width, top + height), tissue, empty, *lesions), "uncertain", ""
    )


def list_areas(leaves):
    return [int(leaf.masks.tissue.sum()) for leaf in leaves]


def test_lesion_stroke_changes_only_the_touched_leaf():
    leaves = [create_leaf(20, 20), create_leaf(200, 20)]
    strokes = [Stroke(LESION, 10, [(230, 70), (270, 70)]), Stroke(LESION, 5, [(250, 30)])]
    first, second = apply_strokes(leaves, strokes, FRAME)
    assert first is leaves[0] and (second.status, second.masks.lesion_count) == ("ok", 2)
    assert second.masks.lesions.sum() == pytest.approx(40 * 20 + np.pi * (10**2 + 5**2), rel=0.02)
    assert list_areas([first, second]) == [10_000, 10_000]


def test_later_stroke_covers_an_earlier_one():
    strokes = [Stroke(LESION, 10, [(70, 70)]), Stroke(HEALTHY, 15, [(70, 70)])]
    (leaf,) = apply_strokes([create_leaf(20, 20)], strokes, FRAME)
    assert (leaf.masks.lesion_count, leaf.masks.compute_affected_fraction()) == (0, 0)


def test_background_stroke_makes_a_hole_or_splits_or_removes_a_leaf():
    leaves = [create_leaf(20, 20)]
    (holed,) = apply_strokes(leaves, [Stroke(BACKGROUND, 10, [(70, 70)])], FRAME)
    assert holed.masks.holes.sum() == 10_000 - list_areas([holed])[0] == pytest.approx(314, rel=0.03)
    halves = apply_strokes(leaves, [Stroke(BACKGROUND, 5, [(50, 0), (50, 200)])], FRAME)
    assert list_areas(halves) == pytest.approx([2500, 6500], abs=100)
    assert apply_strokes(leaves, [Stroke(BACKGROUND, 65, [(70, 70)])], FRAME) == []  # only corners remain


def test_small_piece_stays_with_its_leaf():
    (leaf,) = apply_strokes([create_leaf(20, 20)], [Stroke(BACKGROUND, 1, [(20, 30), (30, 20)])], FRAME)
    assert leaf.masks.tissue[0, 0]


def test_leaf_stroke_adds_or_joins_leaves():
    leaves = [create_leaf(20, 150), create_leaf(130, 150)]
    added = apply_strokes(leaves, [Stroke(HEALTHY, 30, [(300, 50)])], FRAME)
    assert list_areas(added) == pytest.approx([np.pi * 900, 10_000, 10_000], rel=0.02)
    joined = apply_strokes(leaves, [Stroke(HEALTHY, 10, [(100, 200), (150, 200)])], FRAME)
    assert list_areas(joined) == [20_000 + 10 * 20]


def test_stroke_only_on_leaves_follows_the_earlier_strokes():
    line = Stroke(LESION, 5, [(0, 70), (400, 70)], only_on_leaves=True)
    leaves = apply_strokes([create_leaf(20, 20)], [Stroke(HEALTHY, 20, [(300, 70)]), line], FRAME)
    assert list_areas(leaves) == [10_000, pytest.approx(np.pi * 400, rel=0.02)]
    assert [leaf.masks.lesions.sum() for leaf in leaves] == [1000, pytest.approx(400, rel=0.02)]


def test_touching_leaves_stay_separate():
    leaves = apply_strokes(
        [create_leaf(20, 20), create_leaf(120, 20)], [Stroke(LESION, 9, [(120, 70)])], FRAME
    )
    assert list_areas(leaves) == [10_000, 10_000] and [leaf.masks.lesion_count for leaf in leaves] == [1, 1]


def test_strokes_are_clipped_to_the_bounds():
    leaves = [create_leaf(20, 20), create_leaf(200, 20)]
    corrected = apply_strokes(leaves, [Stroke(BACKGROUND, 80, [(-50, 70), (900, 70)])], (0, 0, 150, 150))
    assert len(corrected) == 1 and corrected[0] is leaves[1]
    assert list_areas(apply_strokes(leaves, [Stroke(BACKGROUND, 9, [(-50, -50)])], FRAME)) == [10_000] * 2


def test_greyscale_leaf_has_no_severity_until_a_lesion_is_painted():
    leaves = [create_leaf(20, 20, has_colour=False)]
    corrected = [
        apply_strokes(leaves, [Stroke(label, 5, [(70, 70)])], FRAME)[0] for label in (HEALTHY, LESION)
    ]
    assert [leaf.masks.lesion_count for leaf in corrected] == [None, 1]


def test_too_many_regions_are_refused():
    dots = [Stroke(HEALTHY, 1, [(x, y)]) for x in range(5, 400, 8) for y in range(5, 300, 8)]
    with pytest.raises(ProjectError, match="more than 1000 pieces"):
        apply_strokes([], dots, FRAME)


def test_encoding_keeps_masks_and_missing_values():
    strokes = [Stroke(LESION, 9, [(50, 50)]), Stroke(BACKGROUND, 9, [(90, 90)])]
    leaves = apply_strokes([create_leaf(20, 20), create_leaf(200, 20, has_colour=False)], strokes, FRAME)
    first, second = decoded = decode_leaves(encode_leaves(leaves))
    assert np.array_equal(compose_labels(decoded, FRAME), compose_labels(leaves, FRAME))
    assert np.array_equal(first.masks.holes, leaves[0].masks.holes) and first.masks.lesion_count == 1
    assert (second.masks.lesions, second.status) == (None, "uncertain")
