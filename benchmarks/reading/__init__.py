"""How well and how fast the shipped reader builds levels from pictures."""
