"""The server behind `towerforge mcp`."""
