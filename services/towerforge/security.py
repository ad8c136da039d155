"""Who may call what: tokens, the renderers' narrower credential, TLS files and Redis's users.

Renderers handle programs from anyone, so they are trusted least. Their token is derived from the
stack's by a one-way function, and their Redis password from that, so neither reveals what is above it.
"""

import hashlib
import hmac
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from towerforge.errors import InputError
from towerforge.settings import Settings, with_changes

SERVER_NAME = "towerforge"
RENDERER_NAME = "towerforge-renderer"
"""The names in the two certificates. Replicas come and go, so no certificate names an address."""

REDIS_RENDERER = "renderer"
_RENDERER_COMMANDS = (
    "ping select time get evalsha script|load "
    "xgroup|create xread xreadgroup xrevrange xpending xclaim xack xdel"
)


@dataclass(frozen=True)
class Access:
    """What a caller needs to be let in, and to know who answers."""

    token: str | None = field(default=None, repr=False)
    authority: bytes | None = None
    """The PEM certificate that signed the server's. None: no TLS."""
    server_name: str = SERVER_NAME

    @classmethod
    def given(cls, token: str | None, ca: str | Path | None, server_name: str) -> Self:
        return cls(token, read_pem(Path(ca)) if ca else None, server_name)

    @classmethod
    def to_services(cls, settings: Settings) -> Self:
        return cls(settings.security.token, tls_file(settings, "ca.pem"))

    @classmethod
    def to_renderers(cls, settings: Settings) -> Self:
        return cls(renderer_token(settings), tls_file(settings, "ca.pem"), RENDERER_NAME)

    @classmethod
    def for_frames(cls, settings: Settings) -> Self:
        return cls(renderer_token(settings), tls_file(settings, "ca.pem"))

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        return (("authorization", f"Bearer {self.token}"),) if self.token else ()


def renderer_token(settings: Settings) -> str | None:
    security = settings.security
    return security.renderer_token or (security.token and _derived(security.token, "renderer"))


def redis_login(settings: Settings) -> dict[str, str]:
    """A process that has a renderer's token and no password of its own is a renderer."""
    if urlsplit(settings.redis.url or "").password:
        # redis-py would pair the URL's password with our user's name.
        return {}
    if settings.redis.password:
        return {"password": settings.redis.password}
    if token := settings.security.renderer_token:
        return {"username": REDIS_RENDERER, "password": _derived(token, "redis")}
    return {}


def with_own_redis(settings: Settings, seed: str | None = None) -> Settings:
    """Settings for a stack that runs its own Redis, with the secrets that the operator left unset."""
    seed = seed or secrets.token_hex(16)
    password = settings.redis.password or _derived(seed, "password")
    token = renderer_token(settings) or _derived(seed, "renderer")
    return with_changes(settings, [f"redis.password={password}", f"security.renderer_token={token}"])


def for_renderers(settings: Settings, keep_password: bool = False) -> Settings:
    """The same settings without what a renderer must not know. Its own port takes its own token."""
    token = renderer_token(settings) or ""
    changes = [
        f"security.token={token if settings.security.token else ''}",
        f"security.renderer_token={token}",
        "trainer.proposer.url=",
        "trainer.proposer.api_key=",
    ]
    return with_changes(settings, changes if keep_password else [*changes, "redis.password="])


def redis_configuration(settings: Settings) -> str:
    """Lines of a redis.conf, for settings from `with_own_redis`. They hold hashes, not passwords."""

    def hashed(login: dict[str, str]) -> str:
        return "#" + hashlib.sha256(login["password"].encode()).hexdigest()

    commands = " ".join(f"+{command}" for command in _RENDERER_COMMANDS.split())
    owner, renderer = hashed(redis_login(settings)), hashed(redis_login(for_renderers(settings)))
    return (
        f"user default on {owner} ~* &* +@all\n"
        f"user {REDIS_RENDERER} on {renderer} ~towerforge:jobs:* {commands}\n"
        f"maxmemory {settings.redis.memory_mb}mb\n"
        "maxmemory-policy noeviction\n"
        'save ""\n'
    )


def tls_file(settings: Settings, name: str) -> bytes | None:
    """None when TLS is off."""
    return read_pem(settings.security.tls_dir / name) if settings.security.tls_dir else None


def read_pem(path: Path) -> bytes:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path} for TLS: {error.strerror}") from None
    if b"-----BEGIN CERTIFICATE-----" not in data:
        raise InputError(f"{path} holds no PEM certificate")
    return data


def _derived(secret: str, purpose: str) -> str:
    return hmac.new(secret.encode(), purpose.encode(), "sha256").hexdigest()[:40]
