"""A hub on this machine with one pipeline: a folder's files, or else a gated model's refusals."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

COMMIT = "c" * 40


@contextmanager
def serving(folder):
    paths = [path for path in folder.rglob("*") if path.is_file()] if folder else []
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths} or {"model_index.json": b""}

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            path, status, headers = unquote(urlsplit(self.path).path), 200, {"X-Repo-Commit": COMMIT}
            if "/tree/" in path:
                listed = [{"type": "file", "path": name, "size": len(data), "oid": "0"} for name, data in files.items()]
                body = json.dumps(listed).encode()
            elif path.startswith("/api/"):
                body = json.dumps({"id": "a/b", "sha": COMMIT, "siblings": [{"rfilename": n} for n in files]}).encode()
            elif folder:
                body = files[path.partition(f"/{COMMIT}/")[2]]
                headers["ETag"] = hashlib.sha256(body).hexdigest()
            else:
                status, body, headers = 401, b"", {"X-Error-Code": "GatedRepo"}
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
