"""Metrics. One whose denominator is zero, such as an empty class's recall, is NaN.

The confusion matrix and the accuracies use NumPy alone, so that training does not import scikit-learn.
"""

import math

import numpy as np
from numpy.typing import ArrayLike


def compute_confusion_matrix(
    true_labels: ArrayLike, predicted_labels: ArrayLike, class_count: int
) -> np.ndarray:
    """Return counts (class_count, class_count) of class indices, with a row for each true class."""
    cells = np.asarray(true_labels, np.int64) * class_count + np.asarray(predicted_labels, np.int64)
    return np.bincount(cells, minlength=class_count**2).reshape(class_count, class_count)


def compute_accuracy(true_labels: ArrayLike, predicted_labels: ArrayLike) -> float:
    return compute_mean(np.asarray(true_labels) == np.asarray(predicted_labels))


def compute_balanced_accuracy(true_labels: ArrayLike, predicted_labels: ArrayLike) -> float:
    """Return the mean recall of the classes in ``true_labels``, which may have any dtype."""
    _, class_indices, class_sizes = np.unique(true_labels, return_inverse=True, return_counts=True)
    is_correct = np.asarray(true_labels) == np.asarray(predicted_labels)
    return compute_mean(np.bincount(class_indices, is_correct) / class_sizes)


def compute_class_metrics(confusion: np.ndarray) -> dict[str, np.ndarray]:
    """Return the one-vs-rest metrics of a confusion matrix, each of shape (class_count,)."""
    tp = np.diag(confusion).astype(np.float64)
    fn, fp = confusion.sum(axis=1) - tp, confusion.sum(axis=0) - tp
    tn = confusion.sum() - tp - fn - fp
    with np.errstate(invalid="ignore"):  # each numerator is zero where its denominator is
        return {
            "accuracy": (tp + tn) / confusion.sum(),
            "sensitivity": tp / (tp + fn),
            "specificity": tn / (tn + fp),
            "precision": tp / (tp + fp),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
            "npv": tn / (tn + fn),
            "fpr": fp / (fp + tn),
            "fnr": fn / (fn + tp),
        }


def compute_mean(values: np.ndarray) -> float:
    """Return the mean, or NaN without a warning if ``values`` is empty."""
    return float(values.mean()) if values.size else math.nan


def compute_roc_auc(is_positive: ArrayLike, scores: ArrayLike) -> float:
    """Return the area under the ROC curve, or NaN unless both positive and negative samples occur."""
    from sklearn.metrics import auc, roc_curve

    return float(auc(*roc_curve(is_positive, scores)[:2])) if len(np.unique(is_positive)) == 2 else math.nan


def compute_calibration_bins(
    confidences: ArrayLike, is_correct: ArrayLike, bin_count: int = 10
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean confidence, the accuracy and the size of each non-empty equal-frequency bin."""
    values = np.asarray(confidences, dtype=np.float64)
    # Tied confidences share their mean outcome, so that the result does not depend on their order.
    _, ranks, tie_counts = np.unique(values, return_inverse=True, return_counts=True)
    outcomes = (np.bincount(ranks, np.asarray(is_correct, dtype=np.float64)) / tie_counts)[ranks]
    bins = [rows for rows in np.array_split(np.argsort(values), bin_count) if len(rows)]
    return (
        np.array([values[rows].mean() for rows in bins]),
        np.array([outcomes[rows].mean() for rows in bins]),
        np.array([len(rows) for rows in bins]),
    )


def compute_calibration_error(confidences: ArrayLike, is_correct: ArrayLike, bin_count: int = 10) -> float:
    """Return the expected calibration error over equal-frequency bins."""
    mean_confidences, accuracies, bin_sizes = compute_calibration_bins(confidences, is_correct, bin_count)
    return compute_mean(np.abs(mean_confidences - accuracies).repeat(bin_sizes.astype(int)))


def compute_regression_metrics(measured: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Return ``rmse``, ``r2``, ``bias`` (predicted minus measured) and ``rpd`` of n >= 1 values.

    The ratio of performance to deviation, RPD, is the measured values' sample standard deviation over RMSE.
    """
    errors, count = predicted - measured, len(measured)
    rmse, variance = math.sqrt(np.square(errors).mean()), float(measured.var()) * bool(np.ptp(measured))
    return {
        "rmse": rmse,
        "r2": 1 - rmse**2 / variance if variance else math.nan,
        "bias": float(errors.mean()),
        "rpd": math.sqrt(variance * count / (count - 1)) / rmse if variance and rmse else math.nan,
    }
