"""The gateway: the stack's services as HTTP and JSON."""
