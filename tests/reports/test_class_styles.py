import re

from leafdx.reports.chart_rendering import Chart
from leafdx.reports.class_styles import HEALTHY_COLOUR, ClassStyles
from leafdx.reports.survey_blocks import build_summary, sort_problems_first
from leafdx.surveys.summary import SurveySummary

CLASSES = ["blight", "mock", "rust", "scab"]
MOCK, RUST, SCAB, UNKNOWN = ("ok", "mock"), ("ok", "rust"), ("ok", "scab"), ("unknown", "")


def get_bar_colours(counts):
    summary = SurveySummary()
    summary.counts.update(counts)
    (chart,) = [block for block in build_summary(summary, ["mock"], CLASSES) if isinstance(block, Chart)]
    colours = re.findall(r'clip-path="[^"]*" style="fill: (#\w+); stroke: #ffffff', chart.svg)
    return dict(zip(summary.list_outcomes(), colours, strict=True))


def test_colours_do_not_depend_on_counts_or_on_absent_classes():
    first = get_bar_colours({MOCK: 9, RUST: 5, SCAB: 2, UNKNOWN: 1})
    second = get_bar_colours({SCAB: 9, MOCK: 2, UNKNOWN: 7})
    assert second.items() < first.items() and len(set(first.values())) == 4
    assert (first[MOCK], first[UNKNOWN]) == (HEALTHY_COLOUR.lower(), "#808080")


def test_only_healthy_classes_are_green():
    names = ["Healthy leaf", *(f"disease {index}" for index in range(20))]
    styles = ClassStyles(names)
    assert [name for name in names if styles.get_line_style(name)["color"] == HEALTHY_COLOUR] == names[:1]


def test_diseases_and_unanswered_outcomes_precede_healthy_classes():
    assert sort_problems_first([MOCK, SCAB, RUST, UNKNOWN], ["mock"]) == [SCAB, RUST, UNKNOWN, MOCK]
