"""Fits a radiance field to posed pictures, by volume rendering."""
