"""The gateway under malformed, abandoned and generated requests."""

import contextlib
import os
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import numpy as np
import psutil
import pytest

from tests.support.gateway import BRIEF_RUN, TOKEN, stack_with_token
from tests.support.mixed_requests import MixedRequests
from tests.support.services import replica


def memory_after(stack, rounds, sources=20):
    """The memory of the reward service and of the gateway, after each round of requests."""
    traffic = MixedRequests(
        stack.client, stack.address_of("reward"), stack.address_of("gateway"), TOKEN, sources
    )
    errors, pids = stack.errors(), [each.pid for each in stack.replicas()]
    processes, sizes = [psutil.Process(replica(stack, role).pid) for role in ("reward", "gateway")], []
    with contextlib.closing(traffic):
        for numbers in rounds:
            sent = traffic.send(numbers)
            assert sent["malformed"] == 3 * sent["abandoned"] == 0.3 * len(numbers)
            sizes.append([process.memory_info().rss for process in processes])
            print(
                dict(sent), "MiB in the reward service and the gateway:", [size >> 20 for size in sizes[-1]]
            )
    assert (stack.errors(), [each.pid for each in stack.replicas()]) == (errors, pids)
    return np.array(sizes)


@pytest.mark.parametrize(("requests", "sources"), [(40, 4), pytest.param(200, 20, marks=pytest.mark.slow)])
def test_good_requests_are_answered_among_malformed_and_abandoned_ones(services, requests, sources):
    assert memory_after(services, [range(requests)], sources).all()


@pytest.mark.slow
def test_an_idle_connection_outlasts_what_clients_expect_of_it(services):
    address = urlsplit(services.address_of("gateway"))
    with contextlib.closing(HTTPConnection(address.hostname, address.port, timeout=30)) as connection:
        for pause in (httpx.Limits().keepalive_expiry + 2, 0):
            connection.request("GET", "/")
            assert connection.getresponse().read()
            time.sleep(pause)


@pytest.mark.stress
@pytest.mark.timeout(2400)
def test_ten_thousand_local_requests_leave_memory_flat(tmp_path, trunk):
    with stack_with_token(tmp_path, "reward.weights.lpips=1", f"reward.lpips_trunk={trunk}") as stack:
        sizes = memory_after(stack, [range(start, start + 2000) for start in range(0, 10_000, 2000)])
    assert (sizes[-1] < 1.1 * sizes[0]).all()


def schemathesis(stack, folder, *options):
    errors = stack.errors()
    command = [
        Path(sys.executable).with_name("st"),
        "run",
        f"{stack.address_of('gateway')}/openapi.json",
        *options,
    ]
    conformance = (f"{what}_conformance" for what in ("status_code", "content_type", "response_schema"))
    checks = ",".join(["not_a_server_error", "ignored_auth", *conformance])
    command += [
        "--header",
        f"Authorization: Bearer {TOKEN}",
        "--checks",
        checks,
        "--seed=1",
        "--request-timeout=120",
        "--suppress-health-check=all",
    ]
    result = subprocess.run(
        command, cwd=folder, env={**os.environ, "no_proxy": "127.0.0.1"}, capture_output=True, text=True
    )
    print(result.stdout[-6000:])
    assert (result.returncode, stack.errors()) == (0, errors)


def test_schemathesis_finds_no_server_error(services, tmp_path):
    schemathesis(
        services,
        tmp_path,
        "--phases=examples,fuzzing",
        "--max-examples=8",
        "--exclude-operation-id=start_run",
    )


@pytest.mark.stress
@pytest.mark.timeout(2400)
def test_schemathesis_finds_none_in_a_long_local_run(tmp_path):
    with stack_with_token(tmp_path, *BRIEF_RUN) as stack:
        schemathesis(stack, tmp_path, "--max-examples=100")
