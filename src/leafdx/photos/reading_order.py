"""The order in which the leaves of a picture are numbered."""

from collections.abc import Callable, Iterable, Sequence


def sort_in_reading_order[T](items: Iterable[T], get_box: Callable[[T], Sequence[int]]) -> list[T]:
    """Sort by row, then from left to right. A row holds the boxes that overlap its first one by half.

    ``get_box`` returns an item's x0, y0, x1 and y1.
    """
    pairs = [(get_box(item), item) for item in items]
    remaining, ordered = sorted(pairs, key=lambda pair: pair[0][1] + pair[0][3]), []
    while remaining:
        _, row_top, _, row_bottom = remaining[0][0]
        row: list[tuple[Sequence[int], T]] = []
        rest: list[tuple[Sequence[int], T]] = []
        for box, item in remaining:
            overlap = min(box[3], row_bottom) - max(box[1], row_top)
            (row if 2 * overlap >= min(box[3] - box[1], row_bottom - row_top) else rest).append((box, item))
        ordered += [item for _, item in sorted(row, key=lambda pair: pair[0][0] + pair[0][2])]
        remaining = rest
    return ordered
