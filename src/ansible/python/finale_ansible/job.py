"""One job: a playbook, an install from Galaxy or git, a key to unlock, or a command."""

import os
import sys
from typing import Any, NoReturn

from finale_ansible import events, imports


def execute(command: list[str]) -> NoReturn:
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"cannot start {command[0]}: {error.strerror}; install it on the provider's PATH")


def run(job: dict[str, Any]) -> None:
    if "install" in job:
        from finale_ansible import closed_paths

        closed_paths.drop_log()
        from finale_ansible import galaxy

        return galaxy.install(**job["install"])

    if "checkout" in job:
        from finale_ansible import checkout

        return checkout.make(**job["checkout"])

    if "unlock" in job:
        from finale_ansible import keys

        return keys.unlock(**job["unlock"])

    if (version := job.pop("version", None)) != events.VERSION:
        sys.exit(f"the request has version {version} of Finale's protocol, and this package has {events.VERSION}")

    # Before Ansible is imported, since that may already print.
    events.take_stdout()

    with imports.uncollected():
        from finale_ansible import closed_paths

        closed_paths.drop_log()
        from finale_ansible import playbook, request

    playbook.run(request.decode(job))
