"""Estimators of numeric traits."""
