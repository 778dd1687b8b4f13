#!/usr/bin/env python3
"""A stand-in for a monitoring service, on loopback: `service.py [PORT]`.

It has one workspace, `production`, which somebody else made. Rule groups are addressed by the workspace's
ID, which differs at each start, so a teardown that has lost the ID cannot find them.
"""

import json
import sys
import uuid
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer

WORKSPACE_ID = f"ws-{uuid.uuid4().hex[:8]}"
RULE_GROUPS_PATH = f"/workspaces/{WORKSPACE_ID}/rule-groups"
rule_groups: dict[str, object] = {}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path == "/workspaces/production":
            self.answer(HTTPStatus.OK, {"id": WORKSPACE_ID, "ruleGroups": sorted(rule_groups)})
        elif (name := self.rule_group()) in rule_groups:
            self.answer(HTTPStatus.OK, rule_groups[name])
        else:
            self.answer(HTTPStatus.NOT_FOUND)

    def do_PUT(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if name := self.rule_group():
            rule_groups[name] = json.loads(body)
        self.answer(HTTPStatus.OK if name else HTTPStatus.NOT_FOUND)

    def do_DELETE(self) -> None:
        removed = rule_groups.pop(self.rule_group(), None)
        self.answer(HTTPStatus.NOT_FOUND if removed is None else HTTPStatus.OK)

    def rule_group(self) -> str:
        """The name of the rule group that the request is about, or nothing."""
        folder, _, name = self.path.rpartition("/")
        return name if folder == RULE_GROUPS_PATH else ""

    def answer(self, status: HTTPStatus, body: object = None) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body or {}).encode())


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if len(sys.argv) > 1 else 8642), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
