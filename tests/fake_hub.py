"""A local server that answers as Hugging Face does, for the checkpoints that a test publishes."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "0" * 40


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.models = {}  # by name: a checkpoint's folder, or the HTTP status to answer
        self.requests = []
        self.stalls_on = None  # the name of a file whose content never comes
        self.stalled, self.closed = threading.Event(), threading.Event()

    def go_offline(self):
        self.closed.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        path = self.path.split("?")[0]
        name, action, rest = re.match(r"(?:/api/models)?/([^/]+/[^/]+)/?(\w*)/?(.*)", path).groups()
        folder = self.server.models.get(name, 401)
        if self.headers["Authorization"] == "Bearer expired":
            message = "Invalid credentials in Authorization header"
            return self._answer(401, b"{}", {"X-Error-Message": message})
        if isinstance(folder, int):
            return self._answer(
                folder, b"{}", {"X-Error-Code": "RepoNotFound"} if folder == 401 else {}
            )
        if action == "resolve":
            content = (folder / rest.split("/", 1)[1]).read_bytes()
            return self._answer(200, content, {"ETag": _digest(content), "X-Repo-Commit": COMMIT})
        files = [
            {"type": "file", "path": file.name, "size": len(data), "oid": _digest(data)}
            for file in folder.iterdir()
            if (data := file.read_bytes())
        ]
        listing = [{"rfilename": file["path"]} for file in files]
        found = files if action == "tree" else {"id": name, "sha": COMMIT, "siblings": listing}
        return self._answer(200, json.dumps(found).encode(), {})

    do_HEAD = do_GET  # noqa: N815

    def _answer(self, status, content, headers):
        self.send_response(status)
        for key, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(key, value)
        self.end_headers()
        if self.command == "GET" and self.path.split("/")[-1] == self.server.stalls_on:
            self.server.stalled.set()
            self.server.closed.wait()
        elif self.command == "GET":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


def _digest(content):
    return hashlib.sha1(content).hexdigest()


@contextmanager
def running_hub():
    hub = Hub()
    threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield hub
    finally:
        hub.go_offline()
