"""Samples, features, training sets, results, labels and splits. No module here accesses files."""
