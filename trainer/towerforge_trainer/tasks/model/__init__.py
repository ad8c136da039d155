"""Writes a plain Three.js model from a picture of an object."""
