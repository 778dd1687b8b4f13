"""Answers one request after the other, and ends with its connection."""

from __future__ import annotations

import binascii
import contextlib
import gc
import os
import shutil
import signal
import sys

from finale_probe.resident import folders, forks, wire
from finale_probe.resident.login import Login
from finale_probe.resident.payloads import Payloads

# A connection may break unseen. The provider gives up an idle one sooner.
SECONDS_IDLE = 120


def start(fields: wire.Message) -> None:
    gc.disable()
    with contextlib.suppress(forks.HungUp):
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
        self.lifelines = [self.requests.fileno(), signals_as_bytes()]

    def serve(self) -> None:
        self.send({"is_ready": True})
        while (request := self.receive()) is not None and "leave" not in request:
            if self.login.is_outdated():
                return self.send({"is_outdated": True})
            self.send(self.run(request) if "program" in request else {})

    def receive(self) -> wire.Message | None:
        if forks.readable(self.lifelines, SECONDS_IDLE) != [self.requests.fileno()]:
            return None
        # The connection may break in the middle of one, too. Each begins with an empty line.
        signal.alarm(SECONDS_IDLE)
        line = self.requests.readline() and self.requests.readline()
        signal.alarm(0)
        return wire.decode(line)

    def send(self, message: wire.Message) -> None:
        self.answers.write(wire.encode(message))
        self.answers.flush()

    def run(self, request: wire.Message) -> wire.Message:
        try:
            archive = self.payloads.choose(request["payload"], request["pieces"])
            if self.payloads.preload(request["imports"]):
                self.login.watch_libraries()
        except Exception:
            return {"is_unfit": True}
        environment = {name: os.fsdecode(binascii.a2b_base64(it)) for name, it in request["environment"].items()}
        # A wrapper, such as pyenv's, may choose its Python by any variable.
        if environment and not is_this_python(request["interpreter"]):
            return {"is_declined": True}
        try:
            place = folders.choose(self.login.users[-1], request["remote_tmp"], request["system_tmpdirs"])
            folder = folders.make(place, request["files"])
        except (OSError, ValueError):
            return {"is_declined": True}
        try:
            program = request["program"].replace(request["folder"], folder)
            code, output, errors = forks.run(
                lambda: forks.execute(program, self.directory, environment, {wire.ARCHIVE: archive}),
                self.has_terminal,
                self.lifelines,
            )
        finally:
            folders.remove(folder)
        return {"code": code, "output": output.decode("latin-1"), "errors": errors.decode("latin-1")}


def signals_as_bytes() -> int:
    """Several may come with one hang-up, and none must cut the clearing up short."""
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    return signals


def is_this_python(command: str) -> bool:
    programs = filter(None, map(shutil.which, command.split()))
    return os.path.realpath(sys.executable) in map(os.path.realpath, programs)
