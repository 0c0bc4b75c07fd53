"""What a model keeps about each further instrument, and how that is stored."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from leafdx.data.samples import Quantity
from leafdx.spectra.conversion import ScanConverter
from leafdx.spectra.quantities import OPPOSITE_QUANTITY, add_conversion_nodes, convert_quantity
from leafdx.spectra.transfer_map import TransferMap

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder


@dataclass(frozen=True, eq=False)
class InstrumentTransfer:
    """Maps one instrument's scans to the model's own."""

    instrument: str
    stated_names: list[str]  # other names in its scans' metadata, which do not identify it
    native_wavelengths: np.ndarray  # the grid of its paired scans
    converter: ScanConverter  # onto the model's bands that it covers, in its own quantity
    target_quantity: Quantity | None  # to which its scans are then converted; None if they need no conversion
    mapping: TransferMap
    residuals: np.ndarray  # each pair's leave-one-out estimate minus its reference, (pair_count, band_count)
    expected_errors: dict[str, Any] = field(default_factory=dict)  # as `Model.info` reports them
    trait_margins: list[float] = field(
        default_factory=list
    )  # added in quadrature to the half-width of each trait's interval

    @property
    def typical_scan(self) -> np.ndarray:
        """The converter's output for the mean training sample."""
        scan = self.mapping.gain * self.mapping.source_mean
        return (
            convert_quantity(scan, OPPOSITE_QUANTITY[self.target_quantity]) if self.target_quantity else scan
        )

    def map_scans(self, rows: np.ndarray) -> np.ndarray:
        """Return the model's features (n, band_count) for the converter's output."""
        return self.mapping(convert_quantity(rows, self.target_quantity) if self.target_quantity else rows)

    def add_to_graph(self, graph: GraphBuilder, bands: str) -> str:
        """Add the nodes of `map_scans`, from float32 to float32."""
        rows = graph.add_cast(bands, np.float64)
        if self.target_quantity:
            rows = add_conversion_nodes(graph, rows, self.target_quantity)
        return graph.add_cast(self.mapping.add_to_graph(graph, rows), np.float32)

    def get_metadata(self) -> dict[str, Any]:
        return {
            "instrument": self.instrument,
            "pairs": len(self.residuals),
            "wavelength_range": self.converter.wavelengths[[0, -1]].tolist(),
            **self.expected_errors,
        }


_NESTED_CLASSES: dict[str, type] = {"converter": ScanConverter, "mapping": TransferMap}


def encode_transfers(transfers: Sequence[InstrumentTransfer]) -> tuple[list[dict[str, Any]], np.ndarray]:
    """Return a JSON record for each transfer, in which an array is its offset and shape in one flat array."""
    arrays: list[np.ndarray] = [np.zeros(0)]

    def encode_value(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            offset = sum(map(len, arrays))
            arrays.append(value.ravel())
            return {"offset": offset, "shape": list(value.shape)}
        if is_dataclass(value):
            return {each.name: encode_value(getattr(value, each.name)) for each in fields(value)}
        return value

    records = list(map(encode_value, transfers))
    return records, np.concatenate(arrays)


def decode_transfers(records: Sequence[dict[str, Any]], values: np.ndarray) -> list[InstrumentTransfer]:
    """Invert `encode_transfers`."""

    def decode_value(name: str, value: Any) -> Any:
        if name in _NESTED_CLASSES:
            return _NESTED_CLASSES[name](**decode_record(value))
        if isinstance(value, dict) and value.keys() == {"offset", "shape"}:
            return values[value["offset"] :][: math.prod(value["shape"])].reshape(value["shape"])
        return value

    def decode_record(record: dict[str, Any]) -> dict[str, Any]:
        return {name: decode_value(name, value) for name, value in record.items()}

    return [InstrumentTransfer(**decode_record(record)) for record in records]
