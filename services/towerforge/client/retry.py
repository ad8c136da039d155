"""Retry policy: which failures a call retries, with what backoff, and for how long."""

import random
import re
import time

import grpc

from towerforge.errors import OverloadedError, UnavailableError
from towerforge.rpc.channels import error_for

MAX_WAIT_SECONDS = 30 * 60
_FIRST_CONTACT_SECONDS = 3.0
_LONGEST_PAUSE_SECONDS = 1.0
# gRPC gives a call that never connected the same status as one that was cut off.
_NO_CONNECTION = re.compile("all backends|failed to connect|resolution|resolving", re.IGNORECASE)


class ServerState:
    """Shared by a client's calls: whether the server has ever answered, and its count of results."""

    def __init__(self, address: str, reached: bool = False) -> None:
        self.address = address
        self.reached = reached
        self.results = 0


class RetryBudget:
    """A call has `timeout` seconds for outages. Time that ends in a sign of progress uses none of them."""

    def __init__(self, server: ServerState, timeout: float) -> None:
        self._server = server
        self._timeout = timeout
        self._silent_since = self._last_result = time.monotonic()
        self._deadline = self._silent_since + timeout
        self._results_seen = server.results
        self._pause = 0.025
        self._refused = False
        self._cause = ""

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def record_attempt(self) -> None:
        self._silent_since = time.monotonic()

    def record_reply(self, results: int) -> None:
        """A reply without results is a heartbeat. Raises if the call has been queued for too long."""
        now = time.monotonic()
        self._deadline += now - self._silent_since
        self._silent_since = now
        self._server.reached = True
        self._server.results += results
        if results:
            self._last_result = now
        elif now - self._last_result > MAX_WAIT_SECONDS:
            raise OverloadedError(
                f"{self._server.address} is overloaded: a request has waited in line for "
                f"{MAX_WAIT_SECONDS // 60} minutes; send less at once, or add renderers"
            )

    def exhausted(self) -> UnavailableError:
        silence = f"{self._server.address} has made no progress for {self._timeout:g} s"
        return UnavailableError(f"{silence}; its last error was: {self._cause}" if self._cause else silence)

    def pause_after(self, failure: grpc.RpcError) -> float:
        """Seconds to wait before the next try. Raises if there is to be none."""
        server = self._server
        server.reached |= not _NO_CONNECTION.search(failure.details() or "")
        if failure.code() == grpc.StatusCode.UNAUTHENTICATED and not self._refused:
            # The service may have started, and stored its token, after this try looked for it.
            self._refused = True
            self._deadline = max(self._deadline, time.monotonic() + _FIRST_CONTACT_SECONDS)
            return 0
        error = error_for(failure, server.address)
        if not isinstance(error, UnavailableError):
            raise error from None
        if failure.code() == grpc.StatusCode.CANCELLED and self.seconds_left <= 0:
            raise self.exhausted() from None
        self._cause = failure.details() or ""
        if isinstance(error, OverloadedError) and server.results > self._results_seen:
            # The client's other requests fill the server, and they are being answered.
            self._deadline = time.monotonic() + self._timeout
            self.record_attempt()
            self.record_reply(0)
        self._results_seen = server.results
        self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)
        out_of_time = self._pause >= self.seconds_left
        # A server that has never answered is more likely a wrong address than a restart.
        if not server.reached and (out_of_time or self._timeout - self.seconds_left > _FIRST_CONTACT_SECONDS):
            raise UnavailableError(f"nothing answers at {server.address}; {_likely_cause(failure)}") from None
        if out_of_time:
            raise error from None
        return self._pause * random.uniform(0.5, 1)


def _likely_cause(failure: grpc.RpcError) -> str:
    details = (failure.details() or "").lower()
    if "handshake" in details or "ssl" in details:
        return "the TLS handshake failed, so check that both sides use TLS, with the same ca.pem"
    if "closed" in details or "reset" in details:
        return "it hangs up at once, so it may be starting, or may want TLS (security.tls_dir)"
    return "`towerforge up` or `docker compose up` starts a stack"
