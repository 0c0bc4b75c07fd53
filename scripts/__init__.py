"""Commands that build the package data and the docs' images. They never import `benchmarks`."""
