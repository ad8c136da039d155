"""Offers the tools through the MCP SDK."""

import functools
import importlib.metadata
from collections.abc import Callable
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from towerforge.cli.mcp_server.tools import Reply, Tools
from towerforge.errors import TowerforgeError


def server_for(tools: Tools) -> MCPServer:
    server = MCPServer(
        "towerforge",
        version=importlib.metadata.version("towerforge"),
        instructions=f"Draws, scores and playtests Three.js programs. Paths are relative to {tools.folder}.",
        log_level="WARNING",
    )
    for tool in (tools.render, tools.score, tools.playtest, tools.build):
        hints = ToolAnnotations(
            read_only_hint=tool != tools.build, destructive_hint=False, open_world_hint=False
        )
        server.add_tool(_reporting(tool), annotations=hints, structured_output=False)
    return server


def _reporting(tool: Callable[..., Reply]) -> Callable[..., Reply]:
    """The SDK hides the message of any other exception than its own."""

    @functools.wraps(tool)
    def call(**arguments: Any) -> Reply:
        try:
            return tool(**arguments)
        except (TowerforgeError, OSError) as error:
            raise ToolError(str(error)) from error

    return call
