"""scikit-learn estimators over the trainer and the pipeline that `leafdx.train` uses."""
