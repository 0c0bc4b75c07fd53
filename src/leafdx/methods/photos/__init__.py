"""The methods for photos."""
