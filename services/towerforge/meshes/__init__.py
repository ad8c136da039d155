"""Coloured triangles, and how two sets of them compare. All but `mesh` needs numba."""
