"""Training of the leaf detector."""
