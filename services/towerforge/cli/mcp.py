"""`towerforge mcp`."""

from pathlib import Path
from typing import Annotated

import typer

from towerforge.cli.arguments import options
from towerforge.cli.setup.extras import require_extra
from towerforge.errors import InputError


def mcp(
    *,
    folder: Annotated[
        Path, typer.Option(metavar="DIR", help="The tools read and write files only inside it.")
    ] = Path(),
    shared: options.Shared,
) -> None:
    """Give a coding agent render, score, playtest and build as MCP tools, over standard input and output."""
    require_extra("mcp", "mcp")
    from towerforge.cli.mcp_server import server, tools

    if not folder.is_dir():
        raise InputError(f"--folder: {folder} is not a folder")
    with tools.Tools(shared.resolve().settings, folder) as served:
        server.server_for(served).run()
