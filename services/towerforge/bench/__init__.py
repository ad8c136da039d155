"""Compares folders of answers, language models and agents on the same free-form tasks."""
