"""The errors that Towerforge raises on purpose. Each knows its exit status and its gRPC status."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import ClassVar, Literal

ErrorKind = Literal[
    "syntax",
    "invalid",
    "unsupported",
    "limit",
    "crash",
    "runtime",
    "shader",
    "timeout",
    "memory",
    "context_lost",
    "dialog",
    "empty",
]


class TowerforgeError(Exception):
    """The work failed. The message is one line, written for the user."""

    exit_status: ClassVar[int] = 1
    grpc_status: ClassVar[str] = "INTERNAL"


class InputError(TowerforgeError, ValueError):
    """The caller's input is wrong, so trying again will not help."""

    exit_status = 2
    grpc_status = "INVALID_ARGUMENT"


class NotFoundError(InputError):
    """The input names something that does not exist."""

    grpc_status = "NOT_FOUND"


class DeniedError(InputError):
    """The token or password is missing or wrong."""

    grpc_status = "UNAUTHENTICATED"


class ProgramError(InputError):
    """A program gives no picture. `line` counts from 1, and is 0 when no one line is to blame.

    `console` is what the program wrote there, and what it could not load.
    """

    message: str
    line: int
    kind: ErrorKind
    console: list[str]
    three_release: str = ""
    """The three.js that it ran with, such as "r128". Empty if it had none."""

    def __init__(
        self, message: str, line: int = 0, kind: ErrorKind = "invalid", console: Iterable[str] = ()
    ) -> None:
        super().__init__(message, line, kind)
        self.message = message
        self.line = line
        self.kind = kind
        self.console = list(console)

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}" if self.line else self.message


class ConflictError(TowerforgeError):
    """The request is sound, but cannot be met in the service's present state."""

    grpc_status = "FAILED_PRECONDITION"


class UnavailableError(TowerforgeError):
    """An outage. It says nothing about the input, and trying again is safe."""

    grpc_status = "UNAVAILABLE"


class OverloadedError(UnavailableError):
    """A queue is full."""

    grpc_status = "RESOURCE_EXHAUSTED"


@contextmanager
def errors_prefixed(source: object) -> Iterator[None]:
    """Puts `source`, such as a file's path, in front of the message of an InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def quote(value: object) -> str:
    """A user's value, short and on one line, to stand in a message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def unknown(what: str, name: object, allowed: Iterable[str]) -> str:
    """A message for a name that is not among `allowed`, with the likeliest correction."""
    names = list(allowed)
    return f"unknown {what} {quote(name)}{suggestion(name, names)}; allowed: {', '.join(names) or 'none'}"


def suggestion(name: object, names: Iterable[str]) -> str:
    """What follows a misspelt name in a message. Empty if none of `names` is close."""
    close = isinstance(name, str) and difflib.get_close_matches(name[:100].lower(), names, n=1)
    return f" (did you mean {close[0]!r}?)" if close else ""
