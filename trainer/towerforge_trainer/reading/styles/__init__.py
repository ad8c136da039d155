"""Labelled pictures in many styles, made on demand, for the reader to learn from."""
