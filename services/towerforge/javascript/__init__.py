"""Runs JavaScript inside this process."""
