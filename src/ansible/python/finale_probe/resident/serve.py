"""Answers one request after the other, and ends with its connection."""

from __future__ import annotations

import binascii
import gc
import os
import select
import signal
import sys

from finale_probe.resident import folders, forks, wire
from finale_probe.resident.login import Login
from finale_probe.resident.payloads import Payloads

# A connection may break unseen. The provider gives up an idle one sooner.
SECONDS_IDLE = 120


def start(fields: wire.Message) -> None:
    gc.disable()
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    Resident(fields).serve()
    os._exit(0)


class Resident:
    def __init__(self, fields: wire.Message) -> None:
        self.login, self.payloads = Login(fields["is_by_sudo"], fields["has_password"]), Payloads()
        self.has_terminal, self.directory = os.isatty(0), os.getcwd()
        self.requests, self.answers = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
        with open(os.devnull, "r+b") as nothing:
            for stream in range(3):
                os.dup2(nothing.fileno(), stream)

    def serve(self) -> None:
        self.send({"is_ready": True})
        while select.select([self.requests], [], [], SECONDS_IDLE)[0] and self.requests.readline():
            request = wire.decode(self.requests.readline())
            if request is None or "leave" in request:
                return
            if self.login.is_outdated():
                return self.send({"is_outdated": True})
            self.send(self.run(request) if "program" in request else {})

    def send(self, message: wire.Message) -> None:
        self.answers.write(wire.encode(message))
        self.answers.flush()

    def run(self, request: wire.Message) -> wire.Message:
        try:
            archive = self.payloads.choose(request["payload"], request.get("pieces"))
            if self.payloads.preload(request["imports"]):
                self.login.watch_libraries()
            folder = folders.make(request["places"], request["files"])
        except Exception as error:
            return {"declined": repr(error)}
        try:
            program = request["program"].replace(request["folder"], folder)
            environment = {
                os.fsdecode(name.encode()): os.fsdecode(binascii.a2b_base64(it))
                for name, it in request["environment"].items()
            }
            code, output, errors = forks.run(
                lambda: forks.execute(program, self.directory, environment, {wire.ARCHIVE: archive}),
                self.has_terminal,
                self.requests.fileno(),
            )
        finally:
            folders.remove(folder)
        return {"code": code, "output": output.decode("latin-1"), "errors": errors.decode("latin-1")}
