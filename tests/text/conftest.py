"""A web server on this machine, which fails in the ways that a poor network does."""

import hashlib
import http.server
import os
import threading

import pytest

from genpapers.backend import downloads


class Handler(http.server.BaseHTTPRequestHandler):
    """Serves `server.folder` with the hub's headers. Each GET suffers the next of `faults`."""

    def do_HEAD(self):
        self.answer(None)

    def do_GET(self):
        if content := self.answer(self.server.faults.pop(0) if self.server.faults else None):
            self.wfile.write(content)

    def answer(self, fault):
        self.server.requests.append(self.path)
        file = self.server.folder / self.path.lstrip("/")
        if fault == "silence":
            return None
        if fault == "busy" or not file.is_file():
            return self.send_error(503 if fault else 404)
        content = file.read_bytes()
        if fault == "login page":
            content = b"<html>".ljust(len(content))
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("X-Repo-Commit", file.parent.name)
        self.end_headers()
        return content[: len(content) // 2] if fault == "half" else content

    def log_message(self, *_):
        pass


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.delenv(downloads.OFFLINE_FOLDER, raising=False)
    monkeypatch.setattr("time.sleep", lambda _: None)
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.faults, server.requests = tmp_path / "site", [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.folder.mkdir()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)
