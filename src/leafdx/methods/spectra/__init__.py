"""The methods for spectra."""
