"""Fitting, calibrating and incrementally training models."""
