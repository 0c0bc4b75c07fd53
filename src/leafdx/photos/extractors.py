"""The base class of the photo feature extractors."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from PIL import Image

from leafdx.data.features import (
    AttributionTarget,
    ExtractedSample,
    FeatureExtractor,
    Region,
    normalize_attribution,
)
from leafdx.data.graph_region import GraphRegion
from leafdx.data.results import PhotoEvidence
from leafdx.data.samples import Kind, Sample
from leafdx.photos.decoding import decode_photo, encode_thumbnail, read_photo, read_photo_bytes
from leafdx.photos.measurement_nodes import add_quality_nodes
from leafdx.photos.quality import find_quality_issues
from leafdx.runtime.concurrency import map_in_threads
from leafdx.runtime.errors import UnreadableInputError

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

DISPLAY_SIZE = 512
OCCLUSION_GRID_SIZE = 8


class PhotoExtractor(FeatureExtractor):
    """Processes one photo at a time on each core, so that its features never depend on a batch."""

    kind: ClassVar[Kind] = "photos"
    batch_size = 1
    task_size = 16
    is_parallel = True
    is_data_dependent = False
    decode_size: int = 256  # decoding reduces neither side of a photo below this

    @abstractmethod
    def compute_features(self, photo: Image.Image) -> np.ndarray:
        """Return the features, shape (feature_count,), of an upright RGB photo of any size."""

    def extract_region(self, content: bytes, use_cache: bool) -> Region:
        """Return the region of the whole photo whose file holds ``content``."""
        photo = decode_photo(content, self.decode_size)
        return Region(self.compute_features(photo), find_quality_issues(photo))

    def extract_features(
        self, samples: Iterable[Sample], use_cache: bool = True
    ) -> Iterator[ExtractedSample]:
        def extract_sample(sample: Sample) -> ExtractedSample:
            try:
                return ExtractedSample(sample, (self.extract_region(read_photo_bytes(sample), use_cache),))
            except UnreadableInputError as error:
                return ExtractedSample.from_error(sample, str(error))

        return map_in_threads(extract_sample, samples)

    def compute_attribution(self, sample: Sample, target: AttributionTarget) -> PhotoEvidence:
        """Measure how much of the margin is lost when each tile of the photo is occluded."""
        photo = read_photo(sample, self.decode_size)
        features = self.compute_features(photo)
        tiles = range(OCCLUSION_GRID_SIZE**2)
        occluded = np.stack([self.compute_features(_occlude_tile(photo, tile)) for tile in tiles])
        losses = target.compute_margins(features[None]) - target.compute_margins(occluded)
        attribution = normalize_attribution(losses.reshape(OCCLUSION_GRID_SIZE, -1))
        nearest_examples = target.find_nearest_examples(features)
        return PhotoEvidence(read_display_photo(sample), attribution, None, None, nearest_examples)

    def create_thumbnail(self, sample: Sample) -> bytes:
        try:
            return encode_thumbnail(read_photo(sample, 128))
        except UnreadableInputError:  # the file was removed after its features were extracted
            return b""

    def add_region_to_graph(self, graph: GraphBuilder) -> GraphRegion:
        return GraphRegion([self.add_to_graph(graph)], add_quality_nodes(graph, add_pixel_input(graph)))

    def add_resized_input(
        self, graph: GraphBuilder, size: int, resampling: Image.Resampling = Image.Resampling.BICUBIC
    ) -> str:
        """Add the input ``pixels``, uint8 (height, width, 3), and resize it to a square as Pillow does."""
        from leafdx.graphs.resize import add_resize_nodes

        return add_resize_nodes(graph, add_pixel_input(graph), size, resampling)


def add_pixel_input(graph: GraphBuilder) -> str:
    return graph.add_input("pixels", np.uint8, ["height", "width", 3])


def read_display_photo(sample: Sample) -> Image.Image:
    """Return the photo at the size at which explanations show it."""
    photo = read_photo(sample, DISPLAY_SIZE)
    photo.thumbnail((2 * DISPLAY_SIZE, 2 * DISPLAY_SIZE))
    return photo


def _occlude_tile(photo: Image.Image, tile_index: int) -> Image.Image:
    """Return a copy of ``photo`` with one tile filled with the median colour."""
    row, column = divmod(tile_index, OCCLUSION_GRID_SIZE)
    left, right = (round(edge * photo.width / OCCLUSION_GRID_SIZE) for edge in (column, column + 1))
    top, bottom = (round(edge * photo.height / OCCLUSION_GRID_SIZE) for edge in (row, row + 1))
    colour = np.median(np.asarray(photo)[::8, ::8], axis=(0, 1)).astype(int)
    occluded = photo.copy()
    occluded.paste(tuple(colour.tolist()), (left, top, right, bottom))
    return occluded
