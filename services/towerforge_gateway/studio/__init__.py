"""The web app, and the routes that only it calls. Unlike `/v1`, those may change with any release."""
