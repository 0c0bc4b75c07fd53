"""HTML reports, charts and explanation images."""
