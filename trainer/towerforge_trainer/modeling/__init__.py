"""Serves requests to write a model from a picture."""
