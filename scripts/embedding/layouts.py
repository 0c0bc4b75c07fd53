"""Which statistics of a photo make up an embedding, and their weights."""

from dataclasses import dataclass, replace

from leafdx.photos.backbone import BackboneConfig

# Of each block's tokens. The means and standard deviations are weighted by the probe's probabilities.
TOKEN_STATISTICS = ("lesion_mean", "leaf_mean", "lesion_std", "leaf_std", "class_token")
CONTRAST_HISTOGRAM = (0, "contrast_histogram")  # of the pixels, so it belongs to no block


@dataclass(frozen=True)
class EmbeddingLayout:
    backbone_config: BackboneConfig
    part_weights: dict[tuple[int, str], float]  # block and statistic to its relative squared norm
    nuisance_count: int  # principal directions of within-class variance, which the metric shrinks
    nuisance_floor: float  # fraction of within-class variance at which a direction shrinks by √2
    symptom_count: int = 0  # directions in which a crop's classes differ, whose coordinates lead the features
    lesion_exponent: float = 1.0  # of the lesion probability; below 1, faint symptoms weigh more
    gain: float = 1.0  # the norm of the features, without the symptom coordinates


SHALLOW_CONFIG = BackboneConfig(side=168, blocks=(3, 5, 7))
DEEP_CONFIG = replace(SHALLOW_CONFIG, blocks=(3, 5, 7, 12))
DEFAULT_LAYOUT = EmbeddingLayout(
    SHALLOW_CONFIG,
    {
        (3, "lesion_mean"): 0.5,
        (3, "leaf_mean"): 0.5,
        (3, "class_token"): 0.3,
        (5, "lesion_mean"): 1.5,
        (5, "leaf_mean"): 1.0,
        (7, "lesion_mean"): 4.0,
        (7, "leaf_mean"): 1.0,
        (7, "lesion_std"): 1.0,
        (7, "leaf_std"): 1.0,
        (7, "class_token"): 0.7,
        CONTRAST_HISTOGRAM: 1.2,
    },
    nuisance_count=128,
    nuisance_floor=0.003,
    symptom_count=48,
    lesion_exponent=0.7,
)
# The deep columns, which follow those of the default layout in the features of an extra view.
DEEP_LAYOUT = EmbeddingLayout(
    DEEP_CONFIG,
    {(12, "lesion_mean"): 2.0, (12, "leaf_mean"): 1.0, (12, "lesion_std"): 1.0, (12, "leaf_std"): 1.0},
    nuisance_count=64,
    nuisance_floor=0.005,
    symptom_count=48,
    gain=0.8,
)
# Telling crops apart in any setting takes the last block in every view.
STARTER_LAYOUT = EmbeddingLayout(
    DEEP_CONFIG,
    {
        (3, "lesion_mean"): 0.5,
        (5, "lesion_mean"): 1.5,
        (7, "lesion_mean"): 3.0,
        (7, "leaf_mean"): 0.7,
        (7, "lesion_std"): 0.7,
        (12, "lesion_mean"): 3.0,
        (12, "leaf_mean"): 1.0,
        (12, "lesion_std"): 1.0,
        (12, "leaf_std"): 1.0,
        (12, "class_token"): 2.0,
        CONTRAST_HISTOGRAM: 0.5,
    },
    nuisance_count=64,
    nuisance_floor=0.01,
)
