"""Every verb of the product, one module each, for the front ends and for Python users."""
