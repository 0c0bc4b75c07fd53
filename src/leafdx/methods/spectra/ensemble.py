"""The members of the stacked ensemble: pretreatments crossed with linear and kernel discriminants."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial

from leafdx.data.splits import Split
from leafdx.graphs.operators import (
    EPSILON,
    Affine,
    Logarithm,
    OperatorChain,
    RbfKernel,
    RowNormalization,
    apply_chain,
)
from leafdx.methods.spectra.discriminants import fit_discriminants
from leafdx.runtime.concurrency import map_in_threads
from leafdx.spectra.grids import validate_savitzky_golay_window

_LINEAR_SHRINKAGES = (1e-4, 1e-3, 1e-2, 1e-1, 1.0)
_KERNEL_SHRINKAGES = (1e-3, 1e-2, 1e-1, 1.0)
_MEMBERS_PER_PRETREATMENT = len(_LINEAR_SHRINKAGES) + 2 * len(_KERNEL_SHRINKAGES)
_LANDMARK_COUNT = 256
_RELATIVE_GAMMA = 0.15  # divided by the median squared distance between scans
_KERNEL_JITTER = 1e-9  # keeps the kernel matrix of duplicate landmarks positive definite
_MAX_FLOAT64_SCORE_COUNT = 2**24  # 134 MB; more out-of-fold scores than this are stored as float32


@dataclass(frozen=True)
class MemberFamily:
    """Members that differ only in their shrinkage."""

    name: str
    chain: OperatorChain  # from the working grid to the discriminants' input
    members: list[Affine]  # one discriminant for each shrinkage
    has_kernel: bool

    def combine_members(self, weights: np.ndarray) -> OperatorChain:
        """Return the chain that computes the weighted sum of the members' scores."""
        pairs = list(zip(weights, self.members, strict=True))
        matrix = np.sum([weight * member.matrix for weight, member in pairs], axis=0)
        offset = np.sum([weight * member.offset for weight, member in pairs], axis=0)
        return (*self.chain, Affine(matrix, offset))


def build_savitzky_golay_operator(grid: np.ndarray, window: int, deriv: int, polyorder: int = 2) -> Affine:
    """Return `SavitzkyGolay` on a uniform ``grid``, without the slow import of SciPy and scikit-learn."""
    validate_savitzky_golay_window(window, polyorder, deriv)
    band_count = len(grid)
    window = min(window, band_count - 1 + band_count % 2)
    positions, step = np.arange(window) - window // 2, np.ptp(grid) / (band_count - 1)
    coefficients = np.linalg.pinv(polynomial.polyvander(positions, min(polyorder, window - 1)))
    # Column i gives the derivative at the window's position i. The bands near either end share one window.
    weights = polynomial.polyval(positions, polynomial.polyder(coefficients, deriv, 1 / step))
    bands = np.arange(band_count)
    starts, matrix = (bands - window // 2).clip(0, band_count - window), np.zeros((band_count, band_count))
    matrix[starts + np.arange(window)[:, None], bands] = weights[:, bands - starts]
    return Affine(matrix)


def build_logarithm_chain(rows: np.ndarray) -> OperatorChain:
    """Return the logarithm if ``rows`` are positive, and otherwise no operator."""
    return (Logarithm(0.01 * float(np.median(rows))),) if np.quantile(rows, 0.01) > 0 else ()


def build_pretreatment_chains(rows: np.ndarray, grid: np.ndarray) -> dict[str, OperatorChain]:
    """Return the candidate pretreatments by name. They take logarithms only of positive ``rows``."""
    snv, unit_norm = RowNormalization(), RowNormalization(centre=False)
    derivatives = {
        f"D{deriv}({window})": build_savitzky_golay_operator(grid, window, deriv)
        for deriv, window in ((1, 5), (1, 15), (2, 7), (2, 15))
    }
    log = build_logarithm_chain(rows)
    prefix = "log + " if log else ""
    return {
        "none": (),
        "SNV": (snv,),
        **({"log": log, "log + SNV": (*log, snv)} if log else {}),
        **{prefix + name: (*log, derivative) for name, derivative in derivatives.items()},
        "SNV + D1(5)": (snv, derivatives["D1(5)"]),
        **{f"{name} + unit length": (derivatives[name], unit_norm) for name in ("D1(5)", "D1(15)", "D2(7)")},
    }


def fit_member_families(
    rows: np.ndarray,
    grid: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    folds: Sequence[Split],
    seed: int,
) -> tuple[list[MemberFamily], np.ndarray]:
    """Fit a linear, a kernel and a partially whitened kernel family for each pretreatment.

    Also return the out-of-fold scores, shape (member_count, test_count, class_count). They dominate peak
    memory when there are many classes, so each pretreatment writes into one preallocated array.
    """
    pretreatments = build_pretreatment_chains(rows, grid)
    test_count = sum(len(test) for _, test in folds)
    shape = (len(pretreatments) * _MEMBERS_PER_PRETREATMENT, test_count, int(labels.max()) + 1)
    scores = np.empty(shape, np.float32 if np.prod(shape) > _MAX_FLOAT64_SCORE_COUNT else np.float64)
    score_views = dict(zip(pretreatments, np.split(scores, len(pretreatments)), strict=True))

    def fit_families(name: str) -> list[MemberFamily]:
        pretreated = apply_chain(pretreatments[name], rows)
        scaling = Affine.fit_standardization(pretreated)
        scaled = scaling(pretreated)
        variances, axes = np.linalg.eigh(scaled.T @ scaled)
        whitening = Affine(axes / np.sqrt(variances.clip(0) + variances.mean() + EPSILON))
        families, family_scores = [], []
        for variant, feature_map in {
            "LDA": (),
            "kernel LDA": _fit_nystroem_map(scaled, seed),
            "whitened kernel LDA": (whitening, *_fit_nystroem_map(whitening(scaled), seed)),
        }.items():
            shrinkages = _KERNEL_SHRINKAGES if feature_map else _LINEAR_SHRINKAGES
            mapped = apply_chain(feature_map, scaled)
            members, member_scores = fit_discriminants(mapped, labels, groups, folds, shrinkages)
            chain = (*pretreatments[name], scaling, *feature_map)
            families.append(MemberFamily(f"{name}: {variant}", chain, members, bool(feature_map)))
            family_scores.append(member_scores)
        np.concatenate(family_scores, out=score_views[name])
        return families

    return [family for families in map_in_threads(fit_families, pretreatments) for family in families], scores


def _fit_nystroem_map(rows: np.ndarray, seed: int) -> OperatorChain:
    """Approximate an RBF kernel by Nyström's method, whose cost is independent of the example count."""
    from scipy.linalg.lapack import dpotrf, dtrtri

    landmarks = rows[np.random.default_rng(seed).permutation(len(rows))[:_LANDMARK_COUNT]]
    squared_norms = np.square(landmarks).sum(axis=1)
    squared_distances = squared_norms[:, None] + squared_norms - 2 * landmarks @ landmarks.T
    pairs = squared_distances[np.triu_indices(len(landmarks), 1)]
    kernel = RbfKernel(landmarks, _RELATIVE_GAMMA / (max(np.median(pairs), 0.1 * pairs.mean()) + 1e-6))
    # The discriminants are invariant to rotation, so any inverse square root of the kernel matrix serves.
    factor, _ = dpotrf(kernel(landmarks) + _KERNEL_JITTER * np.eye(len(landmarks)))
    return kernel, Affine(dtrtri(factor)[0])
