"""Writes one part of a user's program anew."""
