"""Reading, validation and pretreatment of spectra."""
