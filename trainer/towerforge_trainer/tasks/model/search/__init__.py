"""Improves programs by mutating their parts."""
