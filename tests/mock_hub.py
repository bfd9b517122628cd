"""Just enough of the Hub's HTTP API, on loopback, to push a model and load it again."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

COMMIT = "1" * 40


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def reply(self, body, status=200, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        headers |= {"Content_Length": len(data), "X_Repo_Commit": COMMIT}
        headers["ETag"] = f'"{hashlib.sha1(data).hexdigest()}"'
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        hub, path = self.server, urlparse(self.path).path
        if path == "/api/repos/create":
            request = json.loads(body)
            repo = f"{request['organization']}/{request['name']}"
            hub.created[repo] = request
            hub.repos.setdefault(repo, {})
            self.reply({"url": f"{hub.url}/{repo}"})
        elif "/preupload/" in path:
            files = json.loads(body)["files"]
            self.reply(
                {"files": [f | {"uploadMode": "regular", "shouldIgnore": False} for f in files]}
            )
        elif match := re.match(r"/api/models/(.+)/commit/", path):
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    file = line["value"]
                    hub.repos[match[1]][file["path"]] = base64.b64decode(file["content"])
            self.reply({"commitUrl": f"{hub.url}/{match[1]}/commit/{COMMIT}", "commitOid": COMMIT})
        else:
            self.reply({})

    def do_GET(self):
        path = unquote(urlparse(self.path).path)
        match = re.match(
            r"(?:/api/(?:models|datasets))?/([^/]+/[^/]+)(?:/(\w+)/[^/]+/?(.*))?", path
        )
        files = self.server.repos.get(match[1]) if match else None
        if files is None:
            self.reply({}, 404, X_Error_Code="RepoNotFound")
        elif match[2] == "resolve" and match[3] in files:
            self.reply(files[match[3]])
        elif match[2] == "resolve" or match[3]:
            self.reply({}, 404, X_Error_Code="EntryNotFound")
        elif match[2] == "tree":
            self.reply(
                [{"type": "file", "path": n, "size": len(files[n]), "oid": COMMIT} for n in files]
            )
        else:
            self.reply(
                {"id": match[1], "sha": COMMIT, "siblings": [{"rfilename": n} for n in files]}
            )

    do_HEAD = do_GET


@contextmanager
def mock_hub():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.url, server.repos, server.created = f"http://127.0.0.1:{server.server_port}", {}, {}
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
