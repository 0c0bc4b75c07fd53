"""Photo decoding and feature extraction."""
