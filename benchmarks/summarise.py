"""CPU time and memory of `summarise` on 100,000 and 1,000,000 rows, beside a pandas group-by of the means."""

import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import measure_command, measure_leafdx
from leafdx.tables.writers import write_rows

ROW_COUNTS = (100_000, 1_000_000)
_HEADER = ("input", "status", "diagnosis", "affected_percent", "genotype", "plant", "date")
_PEER = (
    "import pandas, sys; pandas.read_csv(sys.argv[1]).groupby(['genotype', 'date']).affected_percent.mean()"
)


def generate_rows(row_count: int) -> Iterator[list[object]]:
    """Yield 200 genotypes on 5 dates, with 4 leaves a plant."""
    rng = random.Random(0)
    for index in range(row_count):
        diagnosis = rng.choice(["healthy", "rust", "scab", "rust+scab", ""])
        status, area = "ok" if diagnosis else "unknown", round(rng.uniform(0, 30), 1)
        keys = [f"G{index // 20 % 200}", index // 4000, f"2025-06-{10 + index // 4 % 5}"]
        yield [f"photos/{index}.jpg", status, diagnosis, area, *keys]


def main() -> None:
    print("| Rows | CPU s | MB | Times pandas |\n|--:|--:|--:|--:|")
    for row_count in ROW_COUNTS:
        with tempfile.TemporaryDirectory() as directory:
            table, output = Path(directory, "results.csv"), Path(directory, "summary.csv")
            write_rows(_HEADER, generate_rows(row_count), table)
            usage = measure_leafdx("summarise", table, "--by", "genotype", "--time", "date", "-o", output)
            ratio = usage.cpu_seconds / measure_command(sys.executable, "-c", _PEER, table).cpu_seconds
            print(f"| {row_count:,} | {usage.cpu_seconds:.1f} | {usage.megabytes:.0f} | {ratio:.1f} |")


if __name__ == "__main__":
    main()
