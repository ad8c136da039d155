"""The token that a stack makes, and who finds it."""

import json
import os
import signal
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import httpx
import psutil
import pytest

from tests.support.services import TOWERFORGE, eventually, settings_with, towerforge
from towerforge import AsyncClient, Client, DeniedError, InputError
from towerforge.client.orchestrator import list_replicas
from towerforge.processes.child import Child, free_port, python_module
from towerforge.processes.stack import LocalStack
from towerforge.rpc import tokens
from towerforge.settings import Settings

TOKEN = "a-token-for-the-tests"
STORING = """
import pathlib, socket, sys
from towerforge.rpc import tokens
folder, port, token = sys.argv[1:]
with socket.create_server(("127.0.0.1", int(port))), tokens.stored(pathlib.Path(folder), int(port), token):
    print(flush=True)
    input()
"""


@contextmanager
def listening(address):
    """A server that refuses every call, and the `authorization` of each."""
    received = []

    class Listener(grpc.GenericRpcHandler):
        def service(self, details):
            received.append(dict(details.invocation_metadata).get("authorization"))

    server = grpc.server(ThreadPoolExecutor(1), [Listener()])
    server.add_insecure_port(address)
    server.start()
    try:
        yield received
    finally:
        server.stop(0).wait()


def call(client):
    with pytest.raises(InputError, match="another service"):
        client.weights()


async def test_only_the_stack_s_own_user_gets_in(stack, tmp_path):
    address = stack.address_of("reward")
    async with AsyncClient(address.replace("127.0.0.1", "localhost")) as client:
        assert "ssim" in await client.weights()
    where = "`towerforge token` shows it .* `docker compose exec gateway towerforge token`"
    with Client(address, data_dir=tmp_path) as other_user, pytest.raises(DeniedError, match=where):
        other_user.weights()
    refused = towerforge("runs", "list", "--trainer", stack.address_of("trainer"), env=elsewhere(tmp_path))
    assert refused.returncode == 2 and "towerforge token" in refused.stderr


def elsewhere(folder):
    return {**os.environ, "TOWERFORGE_DATA_DIR": str(folder)}


def test_other_users_can_see_the_token_in_no_file_and_no_command_line(stack):
    folder = Settings().data_dir / "tokens"
    assert stack.token in {file.read_text() for file in folder.glob("[0-9]*")}
    assert {stat.S_IMODE(file.stat().st_mode) for file in folder.glob("[!.]*")} == {0o600}
    assert {stat.S_IMODE(each.stat().st_mode) for each in (folder, folder.parent)} == {0o700}
    for replica in stack.replicas():
        assert stack.token not in str(psutil.Process(replica.pid).cmdline())
        assert replica.role != "renderer" or stack.token not in str(psutil.Process(replica.pid).environ())


def test_up_prints_a_link_and_a_command_shows_the_token(tmp_path):
    roles = ["--set=orchestrator.roles=gateway", f"--set=reward.address=127.0.0.1:{free_port()}"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "env": elsewhere(tmp_path)}
    with subprocess.Popen([TOWERFORGE, "up", "--json", *roles], **options) as up:
        try:
            started = json.loads("".join(iter(up.stdout.readline, "}\n")) + "}")
            token = towerforge("token", env=elsewhere(tmp_path)).stdout.strip()
            assert started["studio"] == f"{started['gateway']}/#token={token}"
            assert tokens.TokenFinder(tmp_path, started["gateway"].removeprefix("http://")).token() == token
            with httpx.Client(base_url=started["gateway"], trust_env=False) as http:
                assert http.get("/studio/api/check-token").status_code == 401
                assert http.get(
                    "/studio/api/check-token", headers={"Authorization": f"Bearer {token}"}
                ).is_success
        finally:
            up.terminate()
        assert token not in up.stderr.read()


@pytest.mark.slow
def test_the_studio_keeps_its_port_unless_that_is_taken(tmp_path):
    def port_of_up():
        roles = ["--set=orchestrator.roles=gateway", f"--set=reward.address=127.0.0.1:{free_port()}"]
        options = {"stdout": subprocess.PIPE, "text": True, "env": elsewhere(tmp_path)}
        with subprocess.Popen([TOWERFORGE, "up", "--json", *roles], **options) as up:
            try:
                return httpx.URL(json.loads("".join(iter(up.stdout.readline, "}\n")) + "}")["gateway"]).port
            finally:
                up.terminate()

    first = port_of_up()
    with socket.create_server(("127.0.0.1", first)):
        assert port_of_up() != first
    assert port_of_up() == first
    assert not list(tmp_path.glob("tokens/[0-9]*"))
    assert "no stack of yours" in towerforge("token", env=elsewhere(tmp_path)).stderr


def test_a_lone_service_has_a_token_and_raises_a_low_limit_on_open_files(tmp_path):
    own = {"TOWERFORGE_SERVER__PORT": str(port := free_port()), "TOWERFORGE_ORCHESTRATOR__ROLES": "redis"}
    limited = ["sh", "-c", 'ulimit -Sn 1024 && exec "$@"', "sh", *python_module("towerforge_orchestrator")]
    service = Child(limited, elsewhere(tmp_path) | own, grace=5)
    try:
        eventually(tokens.TokenFinder(tmp_path, address := f"127.0.0.1:{port}").token)
        list_replicas(address, settings_with(f"data_dir={tmp_path}"))
        with pytest.raises(DeniedError):
            list_replicas(address, settings_with())
        if sys.platform == "linux":
            soft, hard = psutil.Process(service.pid).rlimit(psutil.RLIMIT_NOFILE)
            assert soft == min(hard, 10_240)
    finally:
        service.stop()


def test_a_command_s_stack_has_a_token_even_if_the_data_folder_cannot_be_written(tmp_path):
    (file := tmp_path / "file").touch()
    with LocalStack(settings := settings_with(f"data_dir={file}/data"), ["redis"]) as stack:
        assert [replica.role for replica in list_replicas(stack.address, stack.client_settings)] == ["redis"]
        with pytest.raises(DeniedError):
            list_replicas(stack.address, settings)


@pytest.mark.parametrize("variable", ["XDG_DATA_HOME", "TOWERFORGE_DATA_DIR", "TOWERFORGE_CONFIG"])
def test_a_client_follows_the_data_folder_s_setting_and_a_restart(variable, tmp_path, monkeypatch):
    folder, config, port = tmp_path / "towerforge", tmp_path / "settings.yaml", free_port()
    config.write_text(f"data_dir: {folder}")
    monkeypatch.setenv(
        variable, str({"XDG_DATA_HOME": tmp_path, "TOWERFORGE_CONFIG": config}.get(variable, folder))
    )
    with listening(f"127.0.0.1:{port}") as received, Client(f"127.0.0.1:{port}") as client:
        for token in ("first", "second"):
            with tokens.stored(folder, port, token):
                call(client)
        call(client)
    assert received == ["Bearer first", "Bearer second", None]


def test_a_token_that_is_given_comes_before_one_that_is_found(monkeypatch):
    monkeypatch.setenv("TOWERFORGE_SECURITY__TOKEN", TOKEN)
    address = f"127.0.0.1:{(port := free_port())}"
    with listening(address) as received, tokens.stored(Settings().data_dir, port, "found"):
        for token in (None, "passed"):
            with Client(address, token=token) as client:
                call(client)
    assert received == [f"Bearer {TOKEN}", "Bearer passed"]


def test_whoever_takes_the_port_of_a_killed_service_gets_no_token(tmp_path):
    address = f"127.0.0.1:{(port := free_port())}"
    command = [sys.executable, "-c", STORING, tmp_path, str(port), TOKEN]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as service,
        Client(address, data_dir=tmp_path) as earlier,
    ):
        service.stdout.readline()
        assert ("authorization", f"Bearer {TOKEN}") in earlier._connection.metadata
        service.send_signal(signal.SIGKILL)
        eventually(lambda: psutil.Process(service.pid).status() == psutil.STATUS_ZOMBIE)
        with listening(address) as received, Client(address, data_dir=tmp_path) as later:
            call(earlier)
            call(later)
    assert received == [None, None]


def test_a_token_is_found_only_for_the_address_at_which_its_own_process_listens(tmp_path, monkeypatch):
    def found(host, port):
        return tokens.TokenFinder(tmp_path, f"{host}:{port}").token()

    port, idle = free_port(), free_port()
    with (
        listening(f"127.0.0.1:{port}"),
        tokens.stored(tmp_path, port, TOKEN),
        tokens.stored(tmp_path, idle, TOKEN),
    ):
        assert found("127.0.0.1", port) == found("localhost", port) == TOKEN
        assert tokens.TokenFinder(tmp_path, f"localhost:{port}").address == f"127.0.0.1:{port}"
        others = ("127.0.0.2", "[::1]", "192.0.2.1", "example.test", "localhost.example.test")
        assert {found("127.0.0.1", idle), *(found(host, port) for host in others)} == {None}
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        assert found("127.0.0.1", port) is None
