"""Reads a level from any picture of one: a render from some camera, a tile map, a sketch."""
