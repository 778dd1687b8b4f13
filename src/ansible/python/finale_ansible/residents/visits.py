"""Hands one module to a resident. It is never run twice: whatever leaves a doubt is reported as Ansible would."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from finale_ansible.residents.lines import Closed, Line
from finale_ansible.residents.requests import Program, packed
from finale_probe.resident import wire

# After this long the host may have rebooted, so the resident is first asked whether it is there.
SECONDS_TRUSTED = 2
# As long as Ansible keeps an idle connection.
SECONDS_KEPT = 60


class Declined(Exception):
    """Nothing of the module has run, and it has to go the plain way."""


def visit(
    line: Line, program: Program, request: dict[str, Any], arrive: Callable[[], bool], patience: float
) -> tuple[int, bytes, bytes]:
    """`arrive` starts a resident on that line."""
    try:
        answer = ask(line, program, request) if is_there(line, patience) else None
        if answer is None:
            line.hang_up()
            answer = ask(line, program, request) if arrive() else None
        if answer is None or "declined" in answer:
            raise Declined
        if "ended" in answer:
            line.hang_up()
            return int(answer["ended"]), b"", b"the Python that ran the module was ended"
        line.save()
        return int(answer["code"]), answer["output"].encode("latin-1"), answer["errors"].encode("latin-1")
    except BaseException:
        line.hang_up()
        raise


def is_there(line: Line, patience: float) -> bool:
    if not (line.tenant and line.open()) or (idle := time.monotonic() - line.tenant.last_used) > SECONDS_KEPT:
        return False
    if idle < SECONDS_TRUSTED:
        return True
    with contextlib.suppress(Closed, TimeoutError, ValueError):
        line.write(wire.encode({}))
        return line.receive(patience) == {}
    return False


def ask(line: Line, program: Program, request: dict[str, Any]) -> wire.Message | None:
    """None if the resident has not taken it."""
    assert line.tenant
    if program.digest not in (known := set(line.tenant.known)):
        request = request | {"pieces": packed(program.archive, known)}
        line.tenant.known = [*known.union(name for name, _ in request["pieces"] if name), program.digest]
    try:
        line.write(wire.encode(request))
    except Closed:
        return None
    try:
        answer = line.receive(patience=None)
    except Closed:
        raise AnsibleConnectionFailure(f"Failed to connect to the host via ssh: {line.complaint()}") from None
    except ValueError:
        raise AnsibleConnectionFailure("The module's answer was garbled on its way from the host") from None
    return None if "is_outdated" in answer else answer
