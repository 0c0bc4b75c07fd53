"""The Siamese paper's experiments."""
