"""The FastAPI application, with its routes and OpenAPI schema."""

from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from towerforge.errors import TowerforgeError
from towerforge.settings import Settings
from towerforge_gateway import http_errors
from towerforge_gateway.middleware import RequestMiddleware
from towerforge_gateway.routes import building, games, models, openrlhf, rendering, runs, scoring, stack
from towerforge_gateway.studio import static_files
from towerforge_gateway.studio.routes import board, build, export, levels, model, ratings, upload
from towerforge_gateway.studio.routes import runs as studio_runs
from towerforge_gateway.studio.routes import stack as studio_stack
from towerforge_gateway.upstream import Upstream


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """FastAPI's schema lacks the token, which the middleware checks, and lists an unused status."""
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
        for name in ("HTTPValidationError", "ValidationError"):
            schema["components"]["schemas"].pop(name, None)
        for path in schema["paths"].values():
            for operation in path.values():
                operation["responses"].pop("422", None)
        return schema


def make_app(settings: Settings, upstream: Upstream) -> FastAPI:
    app = _App(
        title="Towerforge",
        version="1",
        summary="Renders and scores Three.js programs, playtests levels, and drives training runs.",
        # These two pages load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        responses={
            code: {"model": http_errors.Failure, "description": why}
            for code, why in http_errors.DESCRIPTIONS.items()
        },
        exception_handlers=dict.fromkeys(
            (TowerforgeError, RequestValidationError, HTTPException), http_errors.handle_error
        ),
    )
    app.state.upstream = upstream
    for routes in (rendering, scoring, openrlhf, games, runs, building, models, stack):
        app.include_router(routes.router, prefix="/v1")
    for page in (upload, build, board, levels, export, model, studio_runs, studio_stack, ratings):
        app.include_router(page.router, prefix="/studio/api", include_in_schema=False)
    static_files.add_to(app)
    app.add_middleware(RequestMiddleware, settings=settings)
    return app
