"""The input of an exported model of spectra: its validation, and the transfer from further instruments."""

from typing import TYPE_CHECKING

import numpy as np

from leafdx.data.graph_region import GraphRegion
from leafdx.data.issues import IssueCode
from leafdx.spectra.identification import UNIDENTIFIED, InstrumentIdentifier

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder


def add_scan_nodes(graph: GraphBuilder, identifier: InstrumentIdentifier, instrument: str) -> GraphRegion:
    """Add the input ``bands``, of the named ``instrument``.

    With "", it is on the model's grid, and each row's shape selects among the instruments that cover that.
    """
    selected = identifier.find_by_name(instrument)
    band_counts = [len(converter.wavelengths) for converter in identifier.converters]
    band_count = band_counts[selected or 0]
    bands = graph.add_input("bands", np.float32, ["n", band_count])
    candidates = [index for index, count in enumerate(band_counts) if count == band_count]
    if selected is not None or len(candidates) == 1:
        return _add_instrument_nodes(graph, identifier, selected or 0, bands)
    node, instruments = graph.add_node, identifier.add_to_graph(graph, bands, candidates)
    own = _add_instrument_nodes(graph, identifier, 0, bands)
    features, is_own = own.views[0], node("Equal", instruments, 0)
    issues = {code: node("And", is_own, flags) for code, flags in own.issues.items()}
    for index in candidates[1:]:
        region, is_selected = (
            _add_instrument_nodes(graph, identifier, index, bands),
            node("Equal", instruments, index),
        )
        features = node("Where", node("Unsqueeze", is_selected, [1]), region.views[0], features)
        for code, flags in region.issues.items():
            selected_flags = node("And", is_selected, flags)
            issues[code] = node("Or", issues[code], selected_flags) if code in issues else selected_flags
    issues[IssueCode.UNIDENTIFIED_INSTRUMENT] = node("Equal", instruments, UNIDENTIFIED)
    margins = np.array([transfer.trait_margins for transfer in identifier.transfers], np.float32)
    if not margins.size:
        return GraphRegion([features], issues)
    table = np.vstack([np.zeros_like(margins[:1]), margins])
    return GraphRegion([features], issues, trait_margins=node("Gather", table, instruments))


def _add_instrument_nodes(
    graph: GraphBuilder, identifier: InstrumentIdentifier, index: int, bands: str
) -> GraphRegion:
    issues = identifier.converters[index].add_faults_to_graph(graph, bands)
    if not index:
        return GraphRegion([bands], issues)
    transfer = identifier.transfers[index - 1]
    margins = graph.add_constant([transfer.trait_margins]) if transfer.trait_margins else None
    return GraphRegion([transfer.add_to_graph(graph, bands)], issues, trait_margins=margins)
