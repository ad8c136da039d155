"""The layers of the policy."""
