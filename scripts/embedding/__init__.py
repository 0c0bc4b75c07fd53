"""The pooling graph, its fitting and its calibration prior, for `scripts.train_embedding`."""
