"""The programs that the agent can write: their tokens, grammar, geometry and text."""
