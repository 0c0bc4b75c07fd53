"""Self-training on an unlabelled pool."""

import numpy as np

import leafdx
from leafdx.data.samples import Dataset, Sample
from leafdx.training.self_training import select_pseudo_labels


def test_pseudo_labels_exclude_novel_rows_and_limit_dominant_class():
    probabilities = np.array([[0.99, 0.005, 0.005]] * 100 + [[0, 1, 0]] * 4 + [[0, 0, 1]] * 5)
    rows, labels = select_pseudo_labels(probabilities, np.r_[np.full(108, 0.8), 1.5], 1.0)
    assert np.bincount(labels).tolist() == [9, 4, 4]
    assert 108 not in rows


def test_unlabelled_pool_raises_confidence_and_is_retained(drawn_examples, drawn_unseen, caplog):
    caplog.set_level("INFO", "leafdx")
    examples = [Sample(str(p), p, p.parent.name) for p in sorted(drawn_examples.glob("*/*"))[::5]]
    baseline, self_trained = (
        leafdx.train(Dataset("photos", examples), unlabelled=pool) for pool in (None, drawn_examples)
    )
    before, after = (
        np.mean([r.confidence for r in model.diagnose(drawn_unseen)]) for model in (baseline, self_trained)
    )
    assert after > before
    assert self_trained.summary.counts == baseline.summary.counts
    caplog.clear()
    leafdx.teach(self_trained, drawn_unseen)
    assert "of the 20 unlabelled photos" in caplog.text
