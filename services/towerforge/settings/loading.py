"""Resolves settings: defaults, then a profile, a YAML file, the environment and `--set`."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from towerforge.errors import InputError, quote, unknown
from towerforge.settings import sources
from towerforge.settings.keys import KEYS, SECRETS, allowed, flatten, nest
from towerforge.settings.schema import Settings
from towerforge.settings.sources import ENVIRONMENT_PREFIX, Change

_PROFILES = {path.stem: path for path in sorted((Path(__file__).parent / "profiles").glob("*.yaml"))}
_PROFILE_VARIABLES = (f"{ENVIRONMENT_PREFIX}PROFILE", "RL_ENVIRONMENT")
_MASK = "***"
_URL_PASSWORD = re.compile(r"(://[^:/@]*:).*(?=@)|([?&]password=)[^&]*")


def load_settings(
    profile: str | None = None,
    config: Path | None = None,
    assignments: Iterable[str] = (),
    environment: Mapping[str, str] = os.environ,
) -> Settings:
    """Raises InputError with one line that names the key, where it was set, and what it allows."""
    origin = ""
    if not profile and (variable := next(filter(environment.get, _PROFILE_VARIABLES), None)):
        profile, origin = environment[variable].strip(), f"{variable}: "
    file = config or environment.get(f"{ENVIRONMENT_PREFIX}CONFIG")
    changes: list[Change] = []
    if profile:
        if profile.lower() not in _PROFILES:
            raise InputError(origin + unknown("profile", profile, _PROFILES))
        changes += sources.from_file(_PROFILES[profile.lower()])
    if file:
        changes += sources.from_file(Path(file))
    return _validated(
        {}, [*changes, *sources.from_environment(environment), *sources.from_assignments(assignments)]
    )


def with_changes(settings: Settings, assignments: Iterable[str], only: str = "") -> Settings:
    """`settings` after `KEY=VALUE` assignments, whose keys must begin with `only`."""
    changes = list(sources.from_assignments(assignments, "settings"))
    for change in changes:
        if not change.key.startswith(only):
            raise InputError(f"{change.key} is the operator's to set; a request may set only {only}*")
    return _validated(flatten(settings.model_dump()), changes)


def with_file(settings: Settings, path: Path) -> Settings:
    """`settings` after what a YAML file sets."""
    return _validated(flatten(settings.model_dump()), sources.from_file(path))


def to_environment(settings: Settings) -> dict[str, str]:
    """This process's environment, changed so that a child resolves exactly `settings`."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith(ENVIRONMENT_PREFIX) or name in (*sources.ALIASES, *_PROFILE_VARIABLES))
    }
    return inherited | {
        sources.variable_for(key): _as_text(value)
        for key, value in flatten(settings.model_dump(mode="json")).items()
    }


def to_assignments(settings: Settings, under: str) -> list[str]:
    """`KEY=VALUE` for each key that begins with `under`."""
    flat = flatten(settings.model_dump(mode="json"))
    return [f"{key}={_as_text(value)}" for key, value in flat.items() if key.startswith(under)]


def differences(before: Settings, after: Settings) -> list[str]:
    """The assignments that turn `before` into `after`."""
    kept = set(to_assignments(before, ""))
    return [assignment for assignment in to_assignments(after, "") if assignment not in kept]


def to_public_data(settings: Settings) -> dict[str, Any]:
    """The settings as plain values, without secrets."""
    flat = flatten(settings.model_dump(mode="json"))
    flat |= {key: _MASK for key in SECRETS if flat[key]}
    urls = ("redis.url", "trainer.proposer.url")
    flat |= {key: _URL_PASSWORD.sub(rf"\1\2{_MASK}", flat[key]) for key in urls if flat[key]}
    return nest(flat)


def to_yaml(settings: Settings) -> str:
    """A settings file, without secrets."""
    return yaml.safe_dump(to_public_data(settings), sort_keys=False, allow_unicode=True)


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(str, value))}]"
    return "" if value is None else str(value)


def _validated(base: Mapping[str, Any], changes: list[Change]) -> Settings:
    latest = {change.key: change for change in changes}
    try:
        return Settings.model_validate(nest({**base, **{key: c.value for key, c in latest.items()}}))
    except ValidationError as failure:
        error = failure.errors()[0]
        key = ".".join(part for part in error["loc"] if isinstance(part, str))
        if key in KEYS and (change := latest.get(key)):
            given = "unset" if change.value is None else _MASK if key in SECRETS else quote(change.value)
            raise InputError(f"{change.origin}: {key} must be {allowed(key)}; got {given}") from None
        problem = error["msg"].removeprefix("Value error, ")
        raise InputError(f"{key}: {problem}" if key else problem) from None
