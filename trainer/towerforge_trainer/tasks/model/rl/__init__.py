"""Reinforcement learning on models and pictures that have no program."""
