"""Identifies a scan's instrument among those that a model accepts: by name, then by grid, then by shape.

An instrument is an index: 0 is the model's own, and each transfer follows in order.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from leafdx.data.labels import get_label_key
from leafdx.data.samples import Spectrum
from leafdx.graphs.operators import Affine
from leafdx.spectra.conversion import ScanConverter
from leafdx.spectra.grids import get_coverage, is_same_grid
from leafdx.spectra.transfers import InstrumentTransfer

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

UNIDENTIFIED = -1
_MIN_LOG_ODDS = 5.0
_MIN_MARGIN_FRACTION = 0.1  # of the distance between two instruments' mean scans, from its midpoint


@dataclass(frozen=True, eq=False)
class InstrumentIdentifier:
    own_names: Sequence[str]
    own_converter: ScanConverter
    transfers: Sequence[InstrumentTransfer]

    @cached_property
    def names(self) -> list[str]:
        return [" or ".join(self.own_names), *(transfer.instrument for transfer in self.transfers)]

    @cached_property
    def converters(self) -> list[ScanConverter]:
        return [self.own_converter, *(transfer.converter for transfer in self.transfers)]

    def find_by_name(self, name: str) -> int | None:
        indices = {get_label_key(each): 0 for each in self.own_names}
        indices |= {get_label_key(each): index for index, each in enumerate(self.names) if index}
        return indices.get(get_label_key(name))

    def is_shared_name(self, name: str) -> bool:
        """Whether ``name`` is in the metadata of an instrument that the pairs named otherwise."""
        return any(name in transfer.stated_names for transfer in self.transfers)

    def identify_scans(self, scans: Sequence[Spectrum], default_name: str = "") -> np.ndarray:
        """Return the instrument (n,) of ``scans``, which share a grid, a quantity and an instrument name."""
        first = scans[0]
        for name in ("" if self.is_shared_name(first.instrument) else first.instrument, default_name):
            if name and (index := self.find_by_name(name)) is not None:
                return np.full(len(scans), index)
        candidates = self._list_candidates(first.wavelengths)
        if len(candidates) == 1:
            return np.full(len(scans), candidates[0])
        converter = self.converters[candidates[0]]
        if not all(np.array_equal(self.converters[i].wavelengths, converter.wavelengths) for i in candidates):
            return np.full(len(scans), UNIDENTIFIED)
        rows = replace(converter, quantity=first.quantity).convert_scans(scans).values
        return self.identify_by_shape(rows, candidates)

    def identify_by_shape(self, rows: np.ndarray, candidates: Sequence[int]) -> np.ndarray:
        """Return the one of ``candidates`` that beats every other decisively, for each of ``rows`` (n, m)."""
        margins = self._fit_margins(candidates)(rows).reshape(len(rows), len(candidates), -1).min(axis=2)
        return np.where(margins.max(axis=1) > 0, np.take(candidates, margins.argmax(axis=1)), UNIDENTIFIED)

    def add_to_graph(self, graph: GraphBuilder, bands: str, candidates: Sequence[int]) -> str:
        """Add the nodes of `identify_by_shape`, for float32 ``bands``; return the int64 instruments (n,)."""
        node = graph.add_node
        margins = self._fit_margins(candidates).add_to_graph(graph, graph.add_cast(bands, np.float64))
        shape = [0, len(candidates), len(candidates) - 1]
        margins = node("ReduceMin", node("Reshape", margins, shape), [2], keepdims=0)
        is_decided = node("Greater", node("ReduceMax", margins, [1], keepdims=0), np.float64(0))
        best = node("Gather", list(candidates), node("ArgMax", margins, axis=1, keepdims=0))
        return node("Where", is_decided, best, UNIDENTIFIED)

    def _list_candidates(self, wavelengths: np.ndarray) -> list[int]:
        """Return the instruments that have this grid or, if none has, those whose range it covers."""
        own_grid = self.own_converter.wavelengths  # it may be a crop of the instrument's
        is_match = [is_same_grid(wavelengths[get_coverage(own_grid, wavelengths)], own_grid)]
        is_match += [is_same_grid(wavelengths, transfer.native_wavelengths) for transfer in self.transfers]
        if not any(is_match):
            is_match = [all(get_coverage(wavelengths, each.wavelengths)) for each in self.converters]
        return np.flatnonzero(is_match).tolist() or [0]  # the model's own converter names the missing range

    def _fit_margins(self, candidates: Sequence[int]) -> Affine:
        """Return the margin of each candidate over each other one, in that order. Positive is decisive."""
        margins = {}
        for earlier, later in combinations(candidates, 2):
            transfer = self.transfers[later - 1]
            mapping = transfer.mapping
            other = (
                self.transfers[earlier - 1].typical_scan if earlier else mapping.reference_mean[mapping.bands]
            )
            weights, offset, squared_distance = mapping.fit_discriminant(transfer.typical_scan, other)
            threshold = max(_MIN_LOG_ODDS, _MIN_MARGIN_FRACTION * squared_distance)
            margins[later, earlier] = weights, offset - threshold
            margins[earlier, later] = -weights, -offset - threshold
        columns, offsets = zip(*(margins[pair] for pair in sorted(margins)), strict=True)
        return Affine(np.transpose(columns), np.array(offsets))
