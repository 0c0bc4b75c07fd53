"""The training data, probe and mask network of `scripts.train_segmentation`."""
