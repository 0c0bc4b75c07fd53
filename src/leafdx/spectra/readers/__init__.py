"""Readers of spectra files. `formats` lists the instrument formats, and `dispatch` is the entry point."""
