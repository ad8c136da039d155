"""The terms of the reward. Each measures one thing about a candidate."""
