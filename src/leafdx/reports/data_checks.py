"""The HTML report of `check`."""

from collections.abc import Iterable

from leafdx.data_checks.findings import ADVICE_BY_FINDING, CheckResult, Finding
from leafdx.reports.html import Block, Gallery, Section, Table, load_pictures, write_page
from leafdx.reports.relative_paths import RelativePaths
from leafdx.runtime.atomic_files import PathLike

_MAX_GALLERY_SIZE, _MAX_ROW_COUNT = 48, 500  # findings of each kind


def write_check_report(check: CheckResult, path: PathLike, inputs: Iterable[object] = ()) -> None:
    """Write one section for each kind of finding, with paths relative to ``inputs``."""
    names = (name for finding in check.findings for name in (finding.input, finding.related_input) if name)
    paths = RelativePaths(names, inputs)
    sections = [
        Section("Classes", [Table(["class", check.kind], list(check.counts.items()))] if check.counts else [])
    ]
    for kind, findings in check.group_by_kind().items():
        blocks: list[Block] = [ADVICE_BY_FINDING[kind]]
        if check.kind == "photos" and findings[0].samples:
            blocks.append(_build_gallery(findings[:_MAX_GALLERY_SIZE], paths))
        columns = [
            name for name in ("input", "label", "note") if any(getattr(each, name) for each in findings)
        ]
        rows = [[getattr(finding, name) for name in columns] for finding in findings[:_MAX_ROW_COUNT]]
        caption = f"The first {len(rows)}. Write a .csv file for all." if len(findings) > len(rows) else ""
        blocks.append(Table(columns, rows, caption))
        sections.append(Section(f"{kind.capitalize()} ({len(findings)})", blocks))
    write_page(path, "Data check", sections, check.describe(), paths)


def _build_gallery(findings: list[Finding], paths: RelativePaths) -> Gallery:
    items = []
    for finding in findings:
        prefix = f"Looks like {finding.suggested_label}\n" if finding.suggested_label else ""
        items += [
            (each, each.label or "", prefix + paths.shorten_path(each.name)) for each in finding.samples
        ]
    caption = "Each photo is followed by the one that it repeats." if findings[0].related_input else ""
    return Gallery(load_pictures(items), caption)
