"""Chart styles that have one meaning in every report: green is healthy, and grey is unanswered."""

from collections.abc import Collection, Iterable
from typing import Any

from leafdx.data.labels import is_healthy
from leafdx.reports.chart_rendering import HATCHES, SERIES_COLOURS, get_series_style
from leafdx.surveys.summary import Outcome

HEALTHY_COLOUR = "#009E73"
_DISEASE_COLOURS = tuple(colour for colour in SERIES_COLOURS if colour not in (HEALTHY_COLOUR, "#999933"))
_STATUS_STYLES = {
    "uncertain": {"color": "#B3B3B3", "hatch": "///"},
    "unknown": {"color": "#808080", "hatch": "xxx"},
    "not_a_leaf": {"color": "#595959", "hatch": "..."},
    "error": {"color": "#262626", "hatch": "---"},
}


class ClassStyles:
    """A disease's colour depends on ``class_names`` alone, and not on which classes a chart shows."""

    def __init__(self, class_names: Iterable[str], healthy_classes: Collection[str] | None = None) -> None:
        names = sorted(set(class_names))
        self.healthy_classes = list(filter(is_healthy, names)) if healthy_classes is None else healthy_classes
        self._indexes = {name: index for index, name in enumerate(names)}
        diseases = [name for name in names if name not in self.healthy_classes]
        self._disease_indexes = {name: index for index, name in enumerate(diseases)}

    def get_line_style(self, name: str, **overrides: Any) -> dict[str, Any]:
        """Return `Axes.plot` keywords for one of ``class_names``."""
        return get_series_style(self._indexes[name], color=self._get_class_style(name)["color"], **overrides)

    def get_bar_style(self, outcome: Outcome) -> dict[str, str]:
        """Return `Axes.bar` keywords."""
        status, diagnosis = outcome
        return self._get_class_style(diagnosis) if status == "ok" else _STATUS_STYLES[status]

    def _get_class_style(self, name: str) -> dict[str, str]:
        if name in self.healthy_classes:
            return {"color": HEALTHY_COLOUR, "hatch": ""}
        # A diagnosis that is not in `class_names`, such as a pair of diseases, takes the next free index.
        index = self._disease_indexes.setdefault(name, len(self._disease_indexes))
        return {
            "color": _DISEASE_COLOURS[index % len(_DISEASE_COLOURS)],
            "hatch": HATCHES[1 + index % (len(HATCHES) - 1)],
        }
