"""Low-poly models made of a few solids: their syntax tree, geometry, text and generator."""
