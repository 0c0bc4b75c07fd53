"""The part of a pipeline that predicts numeric traits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from leafdx.data.features import AFFECTED_PERCENT, ExtractedSample, stack_features
from leafdx.data.graph_region import GraphRegion
from leafdx.data.samples import Kind
from leafdx.methods.predictors import Predictor
from leafdx.tasks.regression import RegressionTask

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder


@dataclass(frozen=True, eq=False)
class TraitHead:
    """It reads only a region's first view, since a close-up would overstate a severity."""

    predictor: Predictor  # of the rows of `build_regressor_inputs`
    task: RegressionTask
    kind: Kind = "spectra"

    def predict_values(
        self, features: np.ndarray, affected_percents: Sequence[float | None] = ()
    ) -> np.ndarray:
        """Return the unrounded values (n, trait_count). Only photos need ``affected_percents``."""
        inputs = build_regressor_inputs(self.kind, features, affected_percents)
        return self.task.calibrate_scores(self.predictor.predict_scores(inputs)[0])

    def predict_regions(self, extracted_samples: Sequence[ExtractedSample]) -> np.ndarray:
        """Return the unrounded values of every region, shape (region_count, trait_count)."""
        regions = (region for extracted in extracted_samples for region in extracted.regions)
        percents = [region.measurements.get(AFFECTED_PERCENT) for region in regions]
        return self.predict_values(stack_features(extracted_samples), percents)

    def stack_margins(self, extracted_samples: Sequence[ExtractedSample]) -> np.ndarray:
        """Return every `Region.trait_margins`, shape (region_count, trait_count)."""
        zeros = [0.0] * len(self.task.names)
        return np.array([each.trait_margins or zeros for item in extracted_samples for each in item.regions])

    def add_to_graph(self, graph: GraphBuilder, region: GraphRegion) -> str:
        """Add the graph outputs of the traits; return the value name of `Signal.IS_OUT_OF_RANGE`."""
        inputs = region.views[0]
        if self.kind == "photos":
            inputs = graph.add_node(
                "Concat", inputs, graph.add_node("Unsqueeze", region.affected_percent, [1]), axis=1
            )
        return self.task.add_to_graph(
            graph, self.predictor.add_to_graph(graph, inputs)[0], region.trait_margins
        )


def build_regressor_inputs(
    kind: Kind, features: np.ndarray, affected_percents: Sequence[float | None]
) -> np.ndarray:
    """Return ``features`` (n, feature_count) and, for photos, a column of lesion areas with NaN for None."""
    if kind != "photos":
        return features
    return np.column_stack([features, np.array(affected_percents, np.float32)])
