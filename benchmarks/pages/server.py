"""A server on loopback that stands in for web sites."""

import base64
import hashlib
import mimetypes
import ssl
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import urlsplit

from towerforge.rpc.serving.http_server import WebServer

Site = Callable[[str], bytes | None]
"""Gives the content at a URL, or None for a 404."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, scheme: str, site: Site, cached: bool, *arguments: Any) -> None:
        self._scheme, self._site, self._cached = scheme, site, cached
        super().__init__(*arguments)

    def do_GET(self) -> None:
        content = self._site(f"{self._scheme}://{self.headers['Host']}{self.path}")
        kind = mimetypes.guess_type(urlsplit(self.path).path)[0] or ""
        # The address of a module may end in a version, or in nothing.
        script = self.headers["Sec-Fetch-Dest"] == "script" and kind not in ("text/css", "application/json")
        self.send_response(404 if content is None else 200)
        self.send_header("Content-Type", f"{'text/javascript' if script else kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(content or b"")))
        self.send_header("Access-Control-Allow-Origin", "*")
        if self._cached:
            self.send_header("Cache-Control", "max-age=86400")
        self.end_headers()
        self.wfile.write(content or b"")

    def log_message(self, format: str, *args: object) -> None:
        """Requests are not logged."""


class _Server(WebServer):
    def handle_error(self, request: Any, client_address: Any) -> None:
        # A browser drops the connections that it does not need.
        if not isinstance(sys.exception(), ConnectionError | ssl.SSLError):
            super().handle_error(request, client_address)


@contextmanager
def serving(site: Site, hosts: Sequence[str], cached: bool = False) -> Iterator[list[str]]:
    """Gives the flags with which Chromium reaches this server under those names, and nothing else."""
    with (
        _Server(("127.0.0.1", 0), partial(_Handler, "http", site, cached)) as plain,
        _Server(("127.0.0.1", 0), partial(_Handler, "https", site, cached)) as secure,
    ):
        tls, key_digest = _tls()
        secure.socket = tls.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
        for server in (plain, secure):
            threading.Thread(target=server.serve_forever, daemon=True).start()
        ports = {80: plain.server_port, 443: secure.server_port}
        rules = (f"MAP {host}:{port} 127.0.0.1:{own}" for host in hosts for port, own in ports.items())
        try:
            yield [
                f"--host-resolver-rules={','.join(rules)},MAP * ~NOTFOUND,EXCLUDE 127.0.0.1",
                # Chromium caches nothing from a server whose certificate it was only told to ignore.
                f"--ignore-certificate-errors-spki-list={key_digest}",
                "--no-proxy-server",
                "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
            ]
        finally:
            plain.shutdown()
            secure.shutdown()


def _tls() -> tuple[ssl.SSLContext, str]:
    """With the digest of its public key."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.TemporaryDirectory() as folder:
        command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key -out certificate"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        context.load_cert_chain(f"{folder}/certificate", f"{folder}/key")
        public = subprocess.check_output(
            ["openssl", "pkey", "-in", "key", "-pubout", "-outform", "der"], cwd=folder
        )
    return context, base64.b64encode(hashlib.sha256(public).digest()).decode()
