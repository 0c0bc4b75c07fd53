"""From extracted features to calibrated predictions, results and explanations."""
