"""Routes of the Stack page, and the check of the token."""

from contextlib import suppress
from typing import Any

from fastapi import APIRouter

from towerforge.errors import ConflictError, UnavailableError
from towerforge_gateway.routes import stack
from towerforge_gateway.upstream import Context

router = APIRouter()


@router.get("/check-token")
async def check_token() -> None:
    """The middleware's status tells the studio whether to ask for a token."""


@router.get("/stack")
def get_stack(context: Context) -> dict[str, Any]:
    """The replicas and the queue, which is None while Redis is unreachable."""
    replicas, queue = stack.list_replicas(context).replicas, None
    with suppress(UnavailableError, ConflictError):
        queue = stack.get_queue(context)
    return {"replicas": replicas, "queue": queue}
