"""Large diagnosis runs: streaming, checkpoints, Dask clusters and aggregation."""
