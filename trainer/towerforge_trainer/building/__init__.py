"""From what a policy makes of a picture to a playable level and its files."""
