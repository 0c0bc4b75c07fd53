"""A method whose extractor yields three regions for each spectrum."""

from leafdx.data.features import AFFECTED_PERCENT, ExtractedSample, FeatureExtractor, Region
from leafdx.methods.base import Method
from tests.example_methods.centroid import CentroidEstimator

SEGMENT_WIDTH = 40  # bands


class SegmentExtractor(FeatureExtractor):
    kind, batch_size, task_size, is_parallel, is_data_dependent = "spectra", 7, 7, False, False

    def extract_features(self, samples, use_cache=True):
        for sample in samples:
            if sample.source is None:
                yield ExtractedSample.from_error(sample, sample.error)
                continue
            regions = (
                Region(
                    sample.source.values[start : start + SEGMENT_WIDTH],
                    measurements={AFFECTED_PERCENT: 5.0 + start},
                    bounding_box=(start, 0, start + SEGMENT_WIDTH, 1),
                )
                for start in range(0, 3 * SEGMENT_WIDTH, SEGMENT_WIDTH)
            )
            yield ExtractedSample(sample, tuple(regions))

    def compute_attribution(self, sample, target):
        raise NotImplementedError


METHOD = Method(SegmentExtractor, CentroidEstimator)
