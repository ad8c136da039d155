"""Puts the routes together, and describes them as OpenAPI."""

from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from towerforge.errors import TowerforgeError
from towerforge.settings import Settings
from towerforge_gateway import failures
from towerforge_gateway.guard import Guard
from towerforge_gateway.routes import games, openrlhf, rendering, runs, scoring
from towerforge_gateway.studio import building, exporting, opening, rating, site, watching
from towerforge_gateway.studio.backstage import Backstage
from towerforge_gateway.upstream import Upstream


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """FastAPI's own lacks the token, which the guard checks, and lists a status that is never sent."""
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
        for name in ("HTTPValidationError", "ValidationError"):
            schema["components"]["schemas"].pop(name, None)
        for path in schema["paths"].values():
            for operation in path.values():
                operation["responses"].pop("422", None)
        return schema


def make_app(settings: Settings, upstream: Upstream, backstage: Backstage) -> FastAPI:
    app = _App(
        title="Towerforge",
        version="1",
        summary="Renders and scores Three.js programs, playtests levels, and drives training runs.",
        # These two pages load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        responses={
            code: {"model": failures.Failure, "description": why} for code, why in failures.MEANINGS.items()
        },
        exception_handlers=dict.fromkeys(
            (TowerforgeError, RequestValidationError, HTTPException), failures.answer
        ),
    )
    app.state.upstream, app.state.backstage = upstream, backstage
    for routes in (rendering, scoring, openrlhf, games, runs):
        app.include_router(routes.router, prefix="/v1")
    for page in (opening, building, exporting, watching, rating):
        app.include_router(page.router, prefix="/studio/api", include_in_schema=False)
    site.add_to(app)
    app.add_middleware(Guard, settings=settings)
    return app
