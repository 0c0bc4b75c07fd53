"""Photos of one class that were taken seconds apart, and so probably show the same leaf or plant."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from pathlib import PurePath

import numpy as np

from leafdx.data.samples import Sample
from leafdx.photos.geotags import read_geotag

MAX_GAP_SECONDS = 10
MAX_FRAME_GAP = 2  # between camera frame numbers, for photos without a time
_BLOCK_COUNT = 5
_NAME_TIMESTAMP = re.compile(r"(?<!\d)(20\d{6})[_-]?(\d{6})")  # as in IMG_20240131_120000
_NAME_EPOCH_MILLISECONDS = re.compile(r"1\d{12}(?!\d)")
_NAME_FRAME = re.compile(r"(IMG|DSC[NF]?)_?(\d{4,5})(?!\d)", re.IGNORECASE)


def find_burst_pairs(samples: Sequence[Sample]) -> Iterator[tuple[int, int]]:
    """Yield the indices of consecutive photos of a burst. A photo with a named group is in no burst.

    A class that is one unbroken burst could never be tested, so it is cut into consecutive blocks.
    """
    sequences = defaultdict(list)
    for row, sample in enumerate(samples):
        if sample.group is None and (position := _get_position(sample)):
            sequences[sample.label, position[0]].append((position[1], row))
    for (label, _), sequence in sequences.items():
        positions, rows = np.array(sorted(sequence)).T
        bursts = np.split(rows.astype(int), np.flatnonzero(np.diff(positions) > 1.001) + 1)
        if len(bursts) == 1 and len(rows) == sum(sample.label == label for sample in samples):
            bursts = np.array_split(bursts[0], _BLOCK_COUNT)
        for burst in bursts:
            yield from pairwise(burst.tolist())


def _get_position(sample: Sample) -> tuple[str, float] | None:
    """Return a clock or frame counter's name, and the photo's value on it in units of the largest gap."""
    name, (_, taken_at) = PurePath(sample.name).name, read_geotag(sample)
    time = datetime.fromisoformat(taken_at[:19]) if taken_at else None  # without its UTC offset
    if time is None and (match := _NAME_TIMESTAMP.search(name)):
        with suppress(ValueError):
            time = datetime.strptime(match[1] + match[2], "%Y%m%d%H%M%S")
    if time is not None:
        return "local time", (time - datetime.min).total_seconds() / MAX_GAP_SECONDS
    if match := _NAME_EPOCH_MILLISECONDS.match(name):
        return "epoch", int(match[0]) / 1000 / MAX_GAP_SECONDS
    if match := _NAME_FRAME.match(name):
        return match[1].upper(), int(match[2]) / MAX_FRAME_GAP
    return None
