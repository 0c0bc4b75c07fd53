"""A weighted mean of Gaussian process regressions, each on one pretreatment and one kernel."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import batched
from typing import Literal

import numpy as np

from leafdx.graphs.operators import EPSILON, Affine, OperatorChain, apply_chain
from leafdx.methods.regression.base import create_test_masks
from leafdx.methods.regression.bayesian_ridge import BayesianRidge, list_group_blocks
from leafdx.methods.regression.kernels import ColumnScaling, MaternKernel
from leafdx.runtime.concurrency import map_in_threads

type Kernel = Literal["linear", "Matérn", "relevance"]

_LANDMARK_COUNT_RANGE = (200, 512)  # between these, an eighth of the rows
_MATERN_RATE = 0.12  # a length scale of 14, in units of a centred row's root mean square norm
_REPLICATE_PENALTY_FACTORS = (1, 30, 1e3, 3e4)
_RELEVANCE_ITERATION_COUNT = 2
_RELEVANCE_SMOOTHING = 3.0  # the standard deviation of a Gaussian window, in columns
_RELEVANCE_FOLD_COUNT = 3
_WEIGHT_FOLD_COUNT = 10
_WEIGHT_PENALTY = 30  # on the squared weights, in units of the best candidate's mean squared residual
_MIN_WEIGHT = 0.02
_MAX_THREAD_COUNT = 2  # bounds memory: a kernel member takes 25 kB for each row
_MIN_THREADED_ROW_COUNT = 200  # with fewer rows, threads mostly contend for the interpreter lock


@dataclass(frozen=True)
class Member:
    """The kernel "relevance" is linear, with a variance for each column that is fitted to the targets."""

    name: str
    pretreatment: OperatorChain
    kernel: Kernel
    standardize: bool = True
    column_range: tuple[float, float] = (0, 1)  # as fractions of the width


@dataclass(frozen=True)
class _Trait:
    """One target column without its blank cells."""

    is_present: np.ndarray  # boolean, shape (n,)
    targets: np.ndarray  # shape (value_count,), as are the next
    groups: np.ndarray
    blocks: list[np.ndarray]  # of `list_group_blocks`
    penalty_factors: Sequence[float]


@dataclass
class _FittedMember:
    member: Member
    scaling: ColumnScaling
    kernel: MaternKernel | None
    width: int  # of the pretreated rows
    # For each trait, its candidates: an operator after the scaling and the kernel, and its residuals.
    candidates: list[list[tuple[Affine, np.ndarray]]] = field(default_factory=list)

    def build_chain(self, weights: Sequence[np.ndarray]) -> OperatorChain:
        """Return the chain of the candidates' weighted sums, given their weights for each trait."""
        columns, offsets = [], []
        for candidates, trait_weights in zip(self.candidates, weights, strict=True):
            columns.append(np.hstack([operator.matrix for operator, _ in candidates]) @ trait_weights)
            offsets.append(np.hstack([operator.offset for operator, _ in candidates]) @ trait_weights)
        output = Affine(np.column_stack(columns), np.array(offsets))
        if self.kernel is None:
            return (*self.member.pretreatment, self.scaling.fuse_operator(output, self.width))
        return (*self.member.pretreatment, self.scaling, self.kernel, output)


def fit_ensemble(
    members: Sequence[Member], rows: np.ndarray, targets: np.ndarray, groups: np.ndarray, seed: int
) -> tuple[list[OperatorChain], np.ndarray, list[dict[str, float]]]:
    """Fit ``members`` to ``targets`` (n, trait_count).

    Returns
    -------
    chains : list of OperatorChain
        The sum of their outputs is the prediction.
    out_of_fold : ndarray of shape (n, trait_count)
        Predictions without each row's group, under weights that were fitted to other groups' residuals.
    weights : list of dict
        For each trait, the selected members' weights by name.
    """
    traits = [_select_trait(column, groups) for column in targets.T]
    tables = {chain: apply_chain(chain, rows) for chain in {member.pretreatment for member in members}}

    def fit_member(member: Member) -> _FittedMember:
        return _fit_member(member, tables[member.pretreatment], traits, seed)

    map_members = map_in_threads if len(rows) >= _MIN_THREADED_ROW_COUNT else map
    fitted: list[_FittedMember] = []
    for batch in batched(members, _MAX_THREAD_COUNT):
        fitted += map_members(fit_member, batch)
    out_of_fold, weights = np.full(targets.shape, np.nan), []
    for index, trait in enumerate(traits):
        residuals = np.column_stack([errors for each in fitted for _, errors in each.candidates[index]])
        predictions = trait.targets.copy()
        for is_test in create_test_masks(trait.groups, _WEIGHT_FOLD_COUNT, seed):
            predictions[is_test] -= residuals[is_test] @ _fit_weights(residuals[~is_test])
        out_of_fold[trait.is_present, index] = predictions
        boundaries = np.cumsum([len(each.candidates[index]) for each in fitted])
        weights.append(np.split(_fit_weights(residuals), boundaries[:-1]))
    pairs = zip(fitted, zip(*weights, strict=True), strict=True)
    chains = [each.build_chain(by_trait) for each, by_trait in pairs if any(map(np.any, by_trait))]
    named_weights = [
        {member.name: round(float(part.sum()), 3) for member, part in zip(members, parts, strict=True)}
        for parts in weights
    ]
    selected = [{name: weight for name, weight in each.items() if weight} for each in named_weights]
    return chains, out_of_fold, selected


def _select_trait(column: np.ndarray, groups: np.ndarray) -> _Trait:
    is_present = ~np.isnan(column)
    targets, groups = column[is_present], groups[is_present]
    # The likelihood takes replicate scans that share one reference value for evidence of low noise, so
    # larger penalties become candidates too.
    has_replicates = len(set(zip(groups.tolist(), targets.tolist(), strict=True))) < 0.9 * len(targets)
    factors = _REPLICATE_PENALTY_FACTORS if has_replicates else (1,)
    return _Trait(is_present, targets, groups, list_group_blocks(groups), factors)


def _fit_member(member: Member, pretreated: np.ndarray, traits: Sequence[_Trait], seed: int) -> _FittedMember:
    row_count, width = pretreated.shape
    start, stop = (round(fraction * width) for fraction in member.column_range)
    scaling = ColumnScaling.fit(pretreated, slice(start, stop), standardize=member.standardize)
    fitted, features, whitening = _FittedMember(member, scaling, None, width), scaling(pretreated), None
    if member.kernel == "relevance":
        fitted.candidates = [[_fit_relevance_candidate(features, trait, seed)] for trait in traits]
        return fitted
    if member.kernel == "Matérn":
        # Each member has other landmarks, so that the ensemble covers more of a large set.
        order = np.random.default_rng([seed, *member.name.encode()]).permutation(row_count)
        landmark_rows = order[: np.clip(row_count // 8, *_LANDMARK_COUNT_RANGE)]
        fitted.kernel = MaternKernel(features[landmark_rows], _MATERN_RATE)
        kernel_values = fitted.kernel(features)
        whitening = fitted.kernel.fit_whitening(kernel_values[landmark_rows])
        features = whitening(kernel_values)
    ridge, ridge_rows = None, np.zeros(0, bool)
    for trait in traits:
        if ridge is None or not np.array_equal(ridge_rows, trait.is_present):
            ridge, ridge_rows = BayesianRidge(features[trait.is_present]), trait.is_present
        candidates = []
        for penalty in np.multiply(ridge.select_penalty(trait.targets), trait.penalty_factors):
            operator = ridge.solve(trait.targets, penalty)
            residuals = ridge.compute_residuals(trait.targets, penalty, trait.blocks)
            candidates.append((whitening.fuse_operator(operator) if whitening else operator, residuals))
        fitted.candidates.append(candidates)
    return fitted


def _fit_relevance_candidate(features: np.ndarray, trait: _Trait, seed: int) -> tuple[Affine, np.ndarray]:
    """The variances depend on the targets, so only refits give unbiased residuals."""
    features, residuals = features[trait.is_present], trait.targets.copy()
    for is_test in create_test_masks(trait.groups, _RELEVANCE_FOLD_COUNT, seed):
        operator = _fit_relevance_regression(features[~is_test], trait.targets[~is_test])
        residuals[is_test] -= operator(features[is_test])[:, 0]
    return _fit_relevance_regression(features, trait.targets), residuals


def _fit_relevance_regression(features: np.ndarray, targets: np.ndarray) -> Affine:
    """Apply MacKay's update of automatic relevance determination, pooled over neighbouring columns."""
    from scipy.ndimage import gaussian_filter1d

    factors = np.ones(features.shape[1])
    for iteration in range(_RELEVANCE_ITERATION_COUNT + 1):
        ridge = BayesianRidge(features * factors)
        operator = ridge.solve(targets, penalty := ridge.select_penalty(targets))
        if iteration < _RELEVANCE_ITERATION_COUNT:
            # Dividing by the variances first gives each column the same weight in the window.
            coefficients: np.ndarray = operator.matrix[:, 0]
            terms: np.ndarray = np.stack([coefficients**2, ridge.compute_determinations(penalty)])
            squares, determinations = gaussian_filter1d(terms / factors**2, _RELEVANCE_SMOOTHING)
            factors *= np.sqrt(squares / (determinations + EPSILON))
            factors = np.maximum(factors / (factors.max() + EPSILON), 1e-6)
    return Affine(factors[:, None] * operator.matrix, operator.offset)


def _fit_weights(residuals: np.ndarray) -> np.ndarray:
    """Return the convex weights (k,) of ``residuals`` (n, k) with the least error, shrunk toward equality."""
    from scipy.optimize import nnls

    products, count = residuals.T @ residuals, residuals.shape[1]
    products /= products.diagonal().min() / len(residuals) + 1e-12
    # With a free sum, the solution of this least-squares problem is proportional to the convex one.
    factor = np.linalg.cholesky(products + np.diag(_WEIGHT_PENALTY + 1e-9 * products.diagonal()))
    weights = nnls(factor.T, np.linalg.solve(factor, np.ones(count)), maxiter=30 * count)[0]
    weights[weights < min(_MIN_WEIGHT * weights.sum(), weights.max())] = 0
    return weights / weights.sum()
