"""Errors, atomic file writes, concurrency, progress reporting and the feature cache."""
