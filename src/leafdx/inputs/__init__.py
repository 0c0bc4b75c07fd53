"""Conversion of input paths and uploads to samples."""
