"""The gateway's routes. A docstring here is that route's, or that field's, text in OpenAPI."""
