"""The NIR paper's experiment."""
