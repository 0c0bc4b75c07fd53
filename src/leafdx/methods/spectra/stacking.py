"""The default method for spectra: a stacked ensemble of pretreatments and discriminants.

Up to twelve pretreatments are crossed with linear and kernel discriminants of several shrinkages. The
members' weights are fitted to their out-of-fold scores under grouped cross-validation.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge

from leafdx.graphs.operators import ChainSum, OperatorChain, apply_chain
from leafdx.methods.base import CalibrationPrior, Method, OutOfFoldScores
from leafdx.methods.spectra.base import SpectrumEstimator
from leafdx.methods.spectra.class_models import ClassModels, compute_class_model_weight
from leafdx.methods.spectra.discriminants import create_inner_folds, get_test_indices
from leafdx.methods.spectra.ensemble import MemberFamily, fit_member_families
from leafdx.methods.spectra.novelty_embedding import NoveltyEmbedding
from leafdx.methods.spectra.weighting import (
    HeavyTailedLink,
    fit_member_scales,
    fit_stacking_weights,
    sum_scores,
)
from leafdx.runtime.blas_threads import limit_blas_threads
from leafdx.runtime.concurrency import map_in_threads
from leafdx.spectra.extractor import SpectrumExtractor

_TEN_FOLD_ROW_LIMIT = 2000  # with more scans, five folds are as informative as ten
_OUTER_FOLD_COUNT = 5


@dataclass(eq=False)
class StackingEstimator(SpectrumEstimator):
    """``members_`` maps the name of each selected family to its weight in the ensemble."""

    kernels: Annotated[int, Ge(0)] = 3  # the number of kernel families to keep; they dominate inference time

    stored_keys: ClassVar[Mapping[str, str]] = {"members_": "members_"}
    # The scores are nearly calibrated already. The top one is the log distance of `ClassModels`, negated.
    prior = CalibrationPrior(
        inverse_temperature_log_std=0.4, novelty_score_weight=1.0, atypical_fraction=0.07
    )

    def fit_chain(
        self, rows: np.ndarray, grid: np.ndarray, labels: np.ndarray, groups: np.ndarray
    ) -> OperatorChain:
        folds = create_inner_folds(labels, groups, self.seed, 5 if len(rows) > _TEN_FOLD_ROW_LIMIT else 10)
        if len(folds) < 2 or len(np.unique(labels[get_test_indices(folds)])) < 2:
            folds = []  # test rows of one class would favour a constant prediction
        families, scores = fit_member_families(rows, grid, labels, groups, folds, self.seed)
        self._cross_validation = rows, folds, families, scores
        if folds:
            test_labels = labels[get_test_indices(folds)]
            row_mask = np.ones(len(test_labels), dtype=bool)
            coefficients, weights, link = self._fit_weights(families, scores, test_labels, row_mask)
        else:
            coefficients, weights = _compute_default_weights(families, rows)
        family_indices = _get_family_indices(families)
        selected = [index for index in np.argsort(-weights, kind="stable") if weights[index] > 0]
        self.members_ = {families[index].name: round(float(weights[index]), 3) for index in selected}
        total = ChainSum([families[i].combine_members(coefficients[family_indices == i]) for i in selected])
        return total, link if folds else HeavyTailedLink.from_training_scores(total(rows))

    def fit_class_models(
        self, rows: np.ndarray, labels: np.ndarray, groups: np.ndarray
    ) -> ClassModels | None:
        """The weight is that of all the training scans, so that the folds calibrate the same score."""
        all_rows, folds, *_ = self._cross_validation
        weight = compute_class_model_weight(len(all_rows)) if folds else 0
        return ClassModels.fit(rows, labels, groups, weight) if weight else None

    def predict_out_of_fold(
        self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray
    ) -> list[OutOfFoldScores]:
        """Reuse the members' out-of-fold scores. Each fold's weights are fitted to the other folds only."""
        rows, folds, families, scores = self._cross_validation
        if not folds:
            return []
        scored_rows = get_test_indices(folds)

        def predict_fold(index: int) -> OutOfFoldScores:
            test = get_test_indices(folds[index::_OUTER_FOLD_COUNT])
            train, is_test = np.setdiff1d(np.arange(len(rows)), test), np.isin(scored_rows, test)
            coefficients, _, link = self._fit_weights(families, scores, labels[scored_rows], ~is_test)
            embeddings = NoveltyEmbedding.fit(rows[train], labels[train])(rows)
            fold_scores = link(sum_scores(scores, coefficients)[is_test])
            # A fold's training part may lack a class, whose model then comes from all the scans.
            fit_rows = np.flatnonzero(np.isin(groups, groups[~np.isin(labels, labels[train])]))
            fit_rows = np.union1d(train, fit_rows)
            if class_models := self.fit_class_models(rows[fit_rows], labels[fit_rows], groups[fit_rows]):
                fold_scores = class_models.offset_scores(rows[test], fold_scores)
                embeddings = class_models.extend_embeddings(rows, embeddings)
            return OutOfFoldScores((train, test), fold_scores, embeddings)

        with limit_blas_threads():
            return list(map_in_threads(predict_fold, range(min(_OUTER_FOLD_COUNT, len(folds)))))

    def _fit_weights(
        self, families: Sequence[MemberFamily], scores: np.ndarray, labels: np.ndarray, row_mask: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, HeavyTailedLink]:
        """Fit the members' coefficients, the families' weights and the link to the rows in ``row_mask``."""
        family_indices, scales = _get_family_indices(families), fit_member_scales(scores, labels, row_mask)
        unpruned_weights = np.bincount(family_indices, fit_stacking_weights(scores, scales, labels, row_mask))
        ranking = np.argsort(-unpruned_weights, kind="stable")
        pruned = [index for index in ranking.tolist() if families[index].has_kernel][self.kernels :]
        weights = fit_stacking_weights(scores, scales * ~np.isin(family_indices, pruned), labels, row_mask)
        link = HeavyTailedLink.fit(sum_scores(scores, scales * weights)[row_mask], labels[row_mask])
        return scales * weights, np.bincount(family_indices, weights), link


def _get_family_indices(families: Sequence[MemberFamily]) -> np.ndarray:
    """Return the index of each member's family, shape (member_count,)."""
    return np.repeat(range(len(families)), [len(family.members) for family in families])


def _compute_default_weights(
    families: Sequence[MemberFamily], rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Without folds, give an equal weight to each pretreatment's most regularized linear member."""
    is_linear = np.array([not family.has_kernel for family in families])
    weights, family_indices = is_linear / is_linear.sum(), _get_family_indices(families)
    stds = np.array([family.members[-1](apply_chain(family.chain, rows)).std() for family in families])
    is_last_member = np.diff(family_indices, append=len(families)) > 0
    return is_last_member * (weights / (stds + 1e-12))[family_indices], weights


METHOD = Method(SpectrumExtractor, StackingEstimator)
