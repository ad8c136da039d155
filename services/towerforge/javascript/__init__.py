"""Runs JavaScript inside this process, and reads its text."""
