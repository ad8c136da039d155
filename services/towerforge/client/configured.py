"""Clients for a stack's own services and commands, with the credentials in the settings."""

from dataclasses import replace
from typing import Any

from towerforge.client.blocking import Client
from towerforge.rpc.security import RENDERER_NAME, Access, renderer_token
from towerforge.settings import Settings, load_settings

COMPOSE_ADDRESS = "127.0.0.1:7710"


def client_of(address: str, settings: Settings, *, renderer: bool = False, timeout: float = 120) -> Client:
    return Client(address, timeout=timeout, **credentials(settings, renderer))


def client_from_environment(address: str | None, timeout: float = 120) -> Client:
    """For code that a framework starts: the token, TLS and default address come from `TOWERFORGE_*`."""
    settings = load_settings()
    return client_of(address or settings.reward.address or COMPOSE_ADDRESS, settings, timeout=timeout)


def access_of(settings: Settings, renderer: bool = False) -> Access:
    access = Access.to_services(settings)
    if renderer:
        return replace(access, token=access.token and renderer_token(settings), server_name=RENDERER_NAME)
    return access


def credentials(settings: Settings, renderer: bool = False) -> dict[str, Any]:
    """As arguments of either client."""
    access = access_of(settings, renderer)
    ca = settings.security.tls_dir and settings.security.tls_dir / "ca.pem"
    return {"token": access.token, "ca": ca, "server_name": access.server_name, "data_dir": access.data_dir}
