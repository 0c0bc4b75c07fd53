"""What the experiments' reports share."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from leafdx.experiments.study import Study
from leafdx.reports.html import Block, KeyFigures, Note, Section, Table, write_page
from leafdx.tables.formatting import format_decimal, format_percent
from leafdx.tables.writers import write_rows

TableRow = Sequence[str | int | float | None]
Sections = dict[str, Sequence[Block]]  # by title


def write_index_page(directory: Path, title: str, citation: str, paper_data: str, sections: Sections) -> Path:
    """Write ``index.html``, with an introduction that cites the paper, and return its path."""
    introduction = (
        f"After {citation}. The paper's figures are for its own {paper_data}: they are context, and no "
        "like-for-like comparison."
    )
    write_page(directory / "index.html", title, [Section(*item) for item in sections.items()], introduction)
    return directory / "index.html"


def build_data_summary(study: Study, counts: Mapping[str, int], split_text: str) -> list[Block]:
    """Return the data's size, how it was split, and the study's notes."""
    figures = {"Classes": len(study.classes), **counts, "Seed": study.seed}
    if not study.predefined_split:
        split_text += (
            " Plants and copies stay on one side. Where no plant is named, one leaf may lie on both, which "
            "would inflate every method's accuracy: give train/ and test/ directories to prevent that."
        )
    return [KeyFigures({k: str(count) for k, count in figures.items()}), split_text, *map(Note, study.notes)]


def format_claim_verdict(counterexamples: Sequence[str], relation: str = "as good or better") -> str:
    return (
        f"does not hold here ({relation}: {', '.join(counterexamples)})" if counterexamples else "holds here"
    )


def write_result_table(
    path: Path, header: Sequence[str], rows: Sequence[TableRow], caption: str, decimals: Sequence[str] = ()
) -> Table:
    """Write fractions to a CSV file. The table shows percentages, except in the columns ``decimals``."""
    write_rows(header, rows, path)
    formatters = [format_decimal if column in decimals else format_percent for column in header]
    cells = [
        [f(c) if isinstance(c, float) else c for f, c in zip(formatters, row, strict=True)] for row in rows
    ]
    return Table(header, cells, f"{caption} ({path.name})")
