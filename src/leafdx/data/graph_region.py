"""The counterpart of a `Region` in an exported graph."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from leafdx.data.issues import IssueCode


@dataclass(frozen=True)
class GraphRegion:
    """Names of graph values. Nodes that no output depends on are dropped, so unused fields cost nothing."""

    views: Sequence[str]  # each view's features, float32 (n, feature_count)
    issues: Mapping[IssueCode, str] = field(default_factory=dict)  # bool (n,), in the order of the note
    affected_percent: str | None = None  # float32 (n,); NaN if the leaf has no clear outline
    lesion_mask: str | None = None  # bool (size, size)
    trait_margins: str | None = None  # float32 (n or 1, trait_count); see `Region.trait_margins`
    # From margin weights (feature_count,) to each patch's term of the margin, (1, grid_size, grid_size).
    add_attribution: Callable[[str], str] | None = None
