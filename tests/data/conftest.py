"""Small files, and a loopback server that stands in for a publisher."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness.data import load
from harness.errors import InputError


@pytest.fixture
def data_dir(tmp_path):
    return tmp_path / "datasets"


@pytest.fixture
def write(tmp_path):
    def write(content, name="events.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write, data_dir):
    """The stream of a file with this content."""
    return lambda content, name="events.csv", **described: load(write(content, name), data_dir, **described)


@pytest.fixture
def refusal(read):
    """The message that a file with this content is refused with."""

    def refusal(*args, **described):
        with pytest.raises(InputError) as caught:
            read(*args, **described)
        return str(caught.value)

    return refusal


@pytest.fixture
def events():
    """A stream as a list of (src, dst, time)."""
    return lambda s: list(zip(s.src.tolist(), s.dst.tolist(), s.time.tolist(), strict=True))


class Publisher(BaseHTTPRequestHandler):
    """Sends the server's replies in turn, and then the last for ever: (status, body, length to claim)."""

    def do_GET(self):
        replies, requests = self.server.replies, self.server.requests
        status, body, length = replies[min(len(requests), len(replies) - 1)]
        requests.append(self.path)
        self.server.agent = self.headers["User-Agent"]
        self.send_response(status)
        if length is not None:
            self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time.sleep", lambda seconds: None)
    with ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.replies, server.requests = [(404, b"", 0)], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
