"""A download site, and under /api a REST API that keeps each resource in a file."""

import json
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path


class Handler(SimpleHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.body()
        self.store(Path(f".{self.path}", json.loads(body)["name"]), body)

    def do_PUT(self) -> None:
        self.store(Path(f".{self.path}"), self.body())

    def do_DELETE(self) -> None:
        resource = Path(f".{self.path}")
        status = 204 if resource.exists() else 404
        resource.unlink(missing_ok=True)
        self.answer(status)

    def body(self) -> bytes:
        return self.rfile.read(int(self.headers["Content-Length"]))

    def store(self, resource: Path, body: bytes) -> None:
        resource.parent.mkdir(parents=True, exist_ok=True)
        resource.write_bytes(body)
        self.answer(201)

    def answer(self, status: int) -> None:
        self.send_response(status)
        self.end_headers()


HTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
