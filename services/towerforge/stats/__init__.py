"""Statistics of measured results."""
