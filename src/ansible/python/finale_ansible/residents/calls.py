"""Hands one module to a resident. It is never run twice: whatever leaves a doubt is reported as Ansible would."""

import contextlib
import time

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from finale_ansible.pipelining import Declined
from finale_ansible.residents.lines import Closed, Line
from finale_ansible.residents.pool import Pool
from finale_ansible.residents.requests import Request
from finale_ansible.residents.start import Start
from finale_probe.resident import wire

# The exit code, the output and the errors.
Result = tuple[int, bytes, bytes]

# After this long the host may have rebooted, so the resident is first asked whether it is there.
SECONDS_TRUSTED = 2
# As long as Ansible keeps an idle connection.
SECONDS_KEPT = 60


def call(start: Start, request: Request) -> Result:
    if (pool := Pool.of(start.connection)).has_refused(start.key):
        raise Declined
    with pool.line_for(start.key) as line:
        if line is None:
            raise Declined
        try:
            answer = ask(line, request) if is_there(line, start.patience) else None
            if answer is None:
                line.hang_up()
                answer = ask(line, request) if start.on(line) else None
        except BaseException as error:
            line.hang_up()
            # Ansible would try again too.
            if isinstance(error, AnsibleConnectionFailure) and start.connection.get_option("reconnection_retries"):
                raise Declined from None
            raise
        if answer is None or "is_unfit" in answer:
            line.hang_up()
            pool.note_refusal(start.key)
            raise Declined
        if "ended" in answer:
            line.hang_up()
            return int(answer["ended"]), b"", b"the Python that ran the module was ended"
        line.save()
    if "is_declined" in answer:
        raise Declined
    return int(answer["code"]), answer["output"].encode("latin-1"), answer["errors"].encode("latin-1")


def is_there(line: Line, patience: float) -> bool:
    if not (line.resident and line.open()) or (idle := time.monotonic() - line.resident.last_used) > SECONDS_KEPT:
        return False
    if idle < SECONDS_TRUSTED:
        return True
    with contextlib.suppress(Closed, TimeoutError, ValueError):
        line.write(wire.encode({}))
        return line.receive(patience) == {}
    return False


def ask(line: Line, request: Request) -> wire.Message | None:
    """None if the resident has not taken it."""
    assert line.resident
    message, line.resident.known = request.message(line.resident.known)
    try:
        line.write(wire.encode(message))
    except Closed:
        return None
    try:
        answer = line.receive(patience=None)
    except Closed:
        raise AnsibleConnectionFailure(f"Failed to connect to the host via ssh: {line.complaint()}") from None
    except ValueError:
        raise AnsibleError("The module's answer was garbled on its way from the host") from None
    return None if "is_outdated" in answer else answer
