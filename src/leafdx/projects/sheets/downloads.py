"""A project's measurements, as the table that `leafdx measure` writes."""

from collections.abc import Sequence

from leafdx.data.leaf_measurements import LeafMeasurement, build_measurement_header, build_measurement_row
from leafdx.projects.downloads import capture_output
from leafdx.tables.writers import write_rows


def export_measurement_table(rows: Sequence[LeafMeasurement], suffix: str) -> bytes:
    columns = list(dict.fromkeys(name for row in rows for name in row.columns))
    header, cells = build_measurement_header(columns), (build_measurement_row(row, columns) for row in rows)
    return capture_output(suffix, lambda path: write_rows(header, cells, path))
