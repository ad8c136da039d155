"""A scripted endpoint that plays a language model."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, finish_reason="stop", **fields):
    message = {"role": "assistant", "content": text, **fields}
    choices = [{"index": 0, "message": message, "finish_reason": finish_reason}]
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    about = {"id": "1", "object": "chat.completion", "created": 0, "model": "scripted"}
    return json.dumps({**about, "choices": choices, "usage": usage}).encode()


def _streamed(body):
    event = body.replace(b'"message":', b'"delta":').replace(b"chat.completion", b"chat.completion.chunk")
    return 200, {"Content-Type": "text/event-stream"}, b"data: %s\n\ndata: [DONE]\n\n" % event


@contextmanager
def endpoint(answer):
    """`answer` gets each request, and returns a text, a body, a status, or a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = answer({**request, "path": self.path, "key": self.headers["Authorization"]})
            reply = completion(reply) if isinstance(reply, str) else reply
            reply = _streamed(reply) if request.get("stream") else reply
            reply = (reply, {}, b"") if isinstance(reply, int) else reply
            status, headers, body = (200, {}, reply) if isinstance(reply, bytes) else reply
            self.send_response(status)
            for header in {"Content-Type": "application/json", **headers}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
