"""Held-out pictures of levels, for testing the reader. Never train or tune on them.

No picture tells one kind of tower from another, so every tower in the truth is a cannon.
"""

import zlib

import numpy as np

from benchmarks.drawings import flat_maps, sketches, tile_maps
from benchmarks.drawings.layouts import Layout

__all__ = ["STYLES", "drawn"]

_FAMILIES = {"sketch": sketches, "flat map": flat_maps, "tile map": tile_maps}

STYLES: dict[str, str] = {style: family for family, module in _FAMILIES.items() for style in module.STYLES}
"""The family of each style."""


def drawn(style: str, number: int) -> tuple[bytes, Layout]:
    """A PNG or JPEG file and the layout that it shows, the same for the same arguments."""
    rng = np.random.default_rng(zlib.crc32(f"drawings/{style}/{number}".encode()))
    return _FAMILIES[STYLES[style]].draw(style, rng)
