"""Checks of labelled data for duplicates, label noise and confounders."""
