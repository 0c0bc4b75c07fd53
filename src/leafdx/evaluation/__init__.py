"""Evaluation protocols, scores, confidence intervals and duplicate detection."""
