"""The default photo feature extractor: the backbone, then learned pooling and lesion segmentation."""

import hashlib
import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from PIL import Image

from leafdx.data.features import AFFECTED_PERCENT, AttributionTarget, Region, normalize_attribution
from leafdx.data.graph_region import GraphRegion
from leafdx.data.issues import Issue, IssueCode
from leafdx.data.mask_summary import MaskSummary
from leafdx.data.results import PhotoEvidence
from leafdx.data.samples import Sample
from leafdx.graphs.execution import create_session, has_gpu
from leafdx.photos.backbone import BackboneConfig, load_backbone_graph, run_backbone
from leafdx.photos.decoding import decode_photo, read_photo, read_photo_bytes
from leafdx.photos.extractors import PhotoExtractor, add_pixel_input, read_display_photo
from leafdx.photos.measurement_nodes import add_lesion_nodes, add_quality_nodes
from leafdx.photos.pooling import PoolingNetwork
from leafdx.photos.quality import find_quality_issues
from leafdx.photos.segmentation import SegmentationMasks
from leafdx.photos.views import EXTRA_VIEWS, add_view_nodes, crop_view
from leafdx.runtime.feature_cache import FeatureCache

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

    from leafdx.graphs.builder import GraphBuilder

PACKAGE_DATA_DIRECTORY = Path(__file__).parents[1] / "shipped"
DECODE_SIZE = 336  # so that the half-size view is not enlarged
CACHE_VERSION = 6  # increase it when a code change alters the extracted values
_SINGLE_VIEW_AUGMENTATIONS = (
    Image.Transpose.ROTATE_180,
    Image.Transpose.TRANSPOSE,
    Image.Transpose.TRANSVERSE,
)
_MULTI_VIEW_AUGMENTATIONS = (Image.Transpose.ROTATE_90,)
# The keys of prior.json that differ from the field names of `CalibrationPrior`.
_PRIOR_KEYS = {
    "sharpness": "inverse_temperature",
    "distance": "neighbour_distance",
    "spread": "distance_log_std",
}
_cache_lock = threading.Lock()


@dataclass(frozen=True)
class EncoderOutput:
    """The outputs of every network for one photo."""

    features: np.ndarray  # float16, shape (feature_count,)
    is_leaf: bool
    masks: SegmentationMasks
    attribution: np.ndarray  # each patch's term of `features @ direction`, shape (grid_size, grid_size)
    lesion_origin: tuple[int, int]  # see `leafdx.photos.views`


class BackboneExtractor(PhotoExtractor):
    """A model file holds its own copy of the graphs that scripts/train_embedding.py learns.

    The extra views, which only ambiguous photos need, run the backbone's later blocks too. Their features end
    in deep columns, which are zero for the whole photo.
    """

    stored_keys: ClassVar[Mapping[str, str]] = {
        "side": "decode_size",
        "recipe": "backbone_settings",
        "prior": "prior_values",
        "pooling": "pooling_graph",
        "deep_pooling": "deep_pooling_graph",
        "masks": "segmentation_graph",
        "views": "view_count",
        "scan_masks": "scan_graph",
        "taught_masks": "mask_summary",
    }
    deep_pooling_graph: bytes | None = None
    scan_graph: bytes | None = None  # `train --masks` sets these two, and replaces `segmentation_graph`
    mask_summary: MaskSummary | None = None

    def __init__(self, weights_directory: Path = PACKAGE_DATA_DIRECTORY) -> None:
        self.decode_size, self.view_count = DECODE_SIZE, 1 + len(EXTRA_VIEWS)
        self.backbone_settings: dict[str, Any] = json.loads((weights_directory / "recipe.json").read_bytes())
        self.prior_values: dict[str, Any] = json.loads((weights_directory / "prior.json").read_bytes())
        self.pooling_graph = (weights_directory / "pooling.onnx").read_bytes()
        if "deep_blocks" in self.backbone_settings:
            self.deep_pooling_graph = (weights_directory / "deep_pooling.onnx").read_bytes()
        self.segmentation_graph = (weights_directory / "masks.onnx").read_bytes()

    @property
    def backbone_config(self) -> BackboneConfig:
        return BackboneConfig.from_json(self.backbone_settings)

    @property
    def view_weights(self) -> Sequence[float]:
        return [1.0, *(view.weight for view in EXTRA_VIEWS[: self.view_count - 1])]

    @property
    def shallow_feature_count(self) -> int:
        """The number of columns that precede the deep ones."""
        return self._pooling.feature_count

    def copy_settings(self) -> Self:
        """Return a copy without the sessions and other values that are derived from the stored attributes."""
        extractor = object.__new__(type(self))
        vars(extractor).update({name: value for name, value in vars(self).items() if name[0] != "_"})
        return extractor

    def limit_views(self, view_count: int) -> Self:
        """Return an extractor with at most ``view_count`` views."""
        if view_count >= self.view_count:
            return self
        extractor = self.copy_settings()
        extractor.view_count = view_count
        if view_count == 1:
            extractor.deep_pooling_graph = None
        return extractor

    def get_prior_overrides(self) -> Mapping[str, Any]:
        return {_PRIOR_KEYS.get(key, key): value for key, value in self.prior_values.items()}

    def get_metadata(self) -> dict[str, Any]:
        config = self.backbone_config
        backbone = f"{config.source.repository}, {max(config.blocks)} blocks at {config.side} px"
        if self.deep_pooling_graph:
            backbone += f", {max(self._view_config.blocks)} for close-ups"
        return {"backbone": backbone} | ({"masks": self.mask_summary} if self.mask_summary else {})

    def compute_tokens(self, config: BackboneConfig, pixels: np.ndarray) -> np.ndarray:
        """Return the tokens of the output of `BackboneConfig.preprocess_photo`."""
        return run_backbone(config, pixels)

    def encode_photo(self, photo: Image.Image, direction: np.ndarray | None = None) -> EncoderOutput:
        """Run every network. The attribution is for ``direction``, of shape (feature_count,)."""
        outputs = self._run_pooling(photo, direction)
        session = self._segmentation_session
        size = session.get_inputs()[0].shape[1]
        pixels = np.asarray(photo.resize((size, size), Image.Resampling.BICUBIC))
        masks = SegmentationMasks(
            session.run(None, {"pixels": pixels[None], "parts": outputs["parts"]})[0][0]
        )
        features, is_leaf = self._pad_features(outputs["features"]), bool(outputs["leafness"][0] > 0)
        x, y = outputs.get("lesion_origin", (0, 0))  # a format 1 model has no extra views
        return EncoderOutput(features, is_leaf, masks, outputs["evidence"][0], (int(x), int(y)))

    def compute_features(self, photo: Image.Image) -> np.ndarray:
        return self._pad_features(self._run_pooling(photo)["features"])

    def extract_region(self, content: bytes, use_cache: bool) -> Region:
        def encode_region() -> bytes:
            photo = decode_photo(content, self.decode_size)
            output = self.encode_photo(photo)
            percent = output.masks.compute_affected_percent()
            codes = [IssueCode.NO_LEAF] * (not output.is_leaf)
            codes += [issue.code for issue in find_quality_issues(photo)]
            codes += [IssueCode.NO_LEAF_OUTLINE] * (percent is None)
            return (
                json.dumps([codes, percent, output.lesion_origin]).encode()
                + b"\n"
                + output.features.tobytes()
            )

        encoded = self._load_or_compute("region", content, encode_region, use_cache)
        header, _, features = encoded.partition(b"\n")
        codes, percent, (x, y) = json.loads(header)
        issues = tuple(Issue(IssueCode(code)) for code in codes)
        measurements = {} if percent is None else {AFFECTED_PERCENT: percent}
        return Region(np.frombuffer(features, np.float16), issues, measurements, view_origin=(x, y))

    def extract_views(
        self, sample: Sample, region: Region, start: int, use_cache: bool
    ) -> Iterator[np.ndarray]:
        if start < self.view_count:
            content = read_photo_bytes(sample)
            decode = cache(lambda: decode_photo(content, self.decode_size))

            def encode_view(index: int) -> bytes:
                view = crop_view(decode(), EXTRA_VIEWS[index - 1], region.view_origin)
                return self._compute_view_features(view).tobytes()

            for index in range(start, self.view_count):
                encoded = self._load_or_compute(
                    f"view{index}", content, partial(encode_view, index), use_cache
                )
                yield np.frombuffer(encoded, np.float16)

    def extract_augmented_features(self, sample: Sample, use_cache: bool = True) -> Sequence[np.ndarray]:
        content = read_photo_bytes(sample)
        orientations = _MULTI_VIEW_AUGMENTATIONS if self.view_count > 1 else _SINGLE_VIEW_AUGMENTATIONS

        def encode_copies() -> bytes:
            photo = decode_photo(content, self.decode_size)
            return np.stack([self.compute_features(photo.transpose(each)) for each in orientations]).tobytes()

        encoded = self._load_or_compute(f"augmented{len(orientations)}", content, encode_copies, use_cache)
        return np.split(np.frombuffer(encoded, np.float16), len(orientations))

    def compute_attribution(self, sample: Sample, target: AttributionTarget) -> PhotoEvidence:
        """Decompose the linear margin exactly into the terms of the patches."""
        output = self.encode_photo(read_photo(sample, self.decode_size), target.margin_weights)
        leaf, lesion = (output.masks.leaf, output.masks.lesion) if target.include_masks else (None, None)
        nearest_examples = target.find_nearest_examples(output.features)
        attribution = normalize_attribution(output.attribution)
        return PhotoEvidence(read_display_photo(sample), attribution, leaf, lesion, nearest_examples)

    def add_region_to_graph(self, graph: GraphBuilder) -> GraphRegion:
        from leafdx.graphs.resize import add_resize_nodes

        node, cast = graph.add_node, graph.add_cast
        config, pixels = self.backbone_config, add_pixel_input(graph)

        def add_backbone(view_config: BackboneConfig, view_pixels: str) -> tuple[str, str]:
            resized = add_resize_nodes(graph, view_pixels, config.side, Image.Resampling.BICUBIC)
            return resized, graph.inline_graph(load_backbone_graph(view_config), pixels=resized)["tokens"]

        whole = self._pooling.add_to_graph(graph, *(whole_inputs := add_backbone(config, pixels)))
        views = [node("Pad", whole["features"], [0, 0, 0, self._feature_count - self.shallow_feature_count])]
        for view in EXTRA_VIEWS[: self.view_count - 1]:
            inputs = add_backbone(
                self._view_config, add_view_nodes(graph, pixels, view, whole["lesion_origin"])
            )
            parts = [network.add_to_graph(graph, *inputs)["features"] for network in self._view_networks]
            views.append(node("Concat", *parts, axis=1))
        size = self._segmentation_session.get_inputs()[0].shape[1]
        mask_pixels = node("Unsqueeze", add_resize_nodes(graph, pixels, size, Image.Resampling.BICUBIC), [0])
        logits = graph.inline_graph(self.segmentation_graph, pixels=mask_pixels, parts=whole["parts"])[
            "logits"
        ]
        lesion_mask, percent = add_lesion_nodes(graph, node("Gather", logits, 0))
        issues = {IssueCode.NO_LEAF: node("LessOrEqual", whole["leafness"], 0.0)}
        issues |= add_quality_nodes(graph, pixels) | {IssueCode.NO_LEAF_OUTLINE: node("IsNaN", percent)}

        def add_attribution(direction: str) -> str:
            return self._pooling.add_to_graph(graph, *whole_inputs, direction)["evidence"]

        return GraphRegion(
            [cast(cast(features, np.float16), np.float32) for features in views],
            issues,
            percent,
            lesion_mask,
            add_attribution=add_attribution,
        )

    def _run_pooling(self, photo: Image.Image, direction: np.ndarray | None = None) -> dict[str, np.ndarray]:
        config = self.backbone_config
        pixels = config.preprocess_photo(photo)
        return self._pooling.compute_outputs(pixels, self.compute_tokens(config, pixels), direction)

    def _compute_view_features(self, view: Image.Image) -> np.ndarray:
        """As `compute_features`, for an extra view, which also fills the deep columns."""
        config = self._view_config
        tokens = self.compute_tokens(config, pixels := config.preprocess_photo(view))
        parts = [network.compute_outputs(pixels, tokens)["features"][0] for network in self._view_networks]
        return np.concatenate(parts).astype(np.float16)

    def _pad_features(self, features: np.ndarray) -> np.ndarray:
        """From the whole photo's features (1, width) to (feature_count,), with zero deep columns."""
        padded = np.zeros(self._feature_count, np.float16)
        padded[: features.size] = features[0]
        return padded

    def _load_or_compute(
        self, key_prefix: str, content: bytes, compute: Callable[[], bytes], use_cache: bool
    ) -> bytes:
        if not use_cache:
            return compute()
        with _cache_lock:
            feature_cache = self._cache
        key = f"{key_prefix}-{self._fingerprint}-{hashlib.sha256(content).hexdigest()}"
        if (value := feature_cache.get(key)) is None:
            feature_cache.put(key, value := compute())
        return value

    @property
    def _view_config(self) -> BackboneConfig:
        config = self.backbone_config
        return replace(config, blocks=(*config.blocks, *self.backbone_settings.get("deep_blocks", ())))

    @cached_property
    def _pooling(self) -> PoolingNetwork:
        return PoolingNetwork(self.pooling_graph)

    @cached_property
    def _view_networks(self) -> list[PoolingNetwork]:
        return [
            self._pooling,
            *([PoolingNetwork(self.deep_pooling_graph)] if self.deep_pooling_graph else []),
        ]

    @cached_property
    def _feature_count(self) -> int:
        return sum(network.feature_count for network in self._view_networks)

    @cached_property
    def _segmentation_session(self) -> InferenceSession:
        return create_session(self.segmentation_graph)

    @cached_property
    def _cache(self) -> FeatureCache:
        return FeatureCache()

    @cached_property
    def _fingerprint(self) -> str:
        settings = [CACHE_VERSION, type(self).__name__, self.decode_size, self.backbone_settings, has_gpu()]
        graphs = self.pooling_graph + (self.deep_pooling_graph or b"") + self.segmentation_graph
        return hashlib.sha256(json.dumps(settings, sort_keys=True).encode() + graphs).hexdigest()[:16]
