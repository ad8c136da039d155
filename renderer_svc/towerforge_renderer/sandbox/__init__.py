"""Runs programs, each in a frame of its own, in browsers that hold nothing else and can reach nothing."""
