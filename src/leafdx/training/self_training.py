"""Self-training: the selection of pseudo-labels for an unlabelled pool."""

import numpy as np

ROUND_FRACTIONS = (0.5, 0.8, 1.0)  # the fraction of each class's candidates that each round selects
MAX_UNLABELLED_COUNT = 2000
MIN_CONFIDENCE = 0.6
MAX_NOVELTY_SCORE = 1.07  # excludes other crops and materials


def select_pseudo_labels(
    probabilities: np.ndarray, novelty_scores: np.ndarray, fraction: float
) -> tuple[np.ndarray, np.ndarray]:
    """Select rows of the pool, and their labels.

    A class that dominates the pool would grow with each round, so its probabilities are reduced, and no
    class gets more than twice as many rows as the smaller classes have candidates.

    Parameters
    ----------
    probabilities : ndarray of shape (n, class_count)
    novelty_scores : ndarray of shape (n,)
    fraction : float
        Of each class's candidates, in descending order of confidence.

    Returns
    -------
    rows, labels : ndarray of shape (selected_count,)
    """
    balanced = probabilities / (probabilities.mean(axis=0) + 0.01) ** 0.4
    balanced /= balanced.sum(axis=1, keepdims=True)
    labels, confidence = balanced.argmax(axis=1), balanced.max(axis=1)
    ranked = np.argsort(-confidence, kind="stable")
    ranked = ranked[(confidence[ranked] > MIN_CONFIDENCE) & (novelty_scores[ranked] < MAX_NOVELTY_SCORE)]
    candidates = [ranked[labels[ranked] == label] for label in range(probabilities.shape[1])]
    limit = 2 * np.quantile([len(rows) for rows in candidates], 0.3) + 1
    selected = np.concatenate([rows[: int(min(limit, np.ceil(fraction * len(rows))))] for rows in candidates])
    return selected, labels[selected]
