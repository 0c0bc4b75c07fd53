"""The methods: each pairs a feature extractor with an estimator. `registry` names them all."""
