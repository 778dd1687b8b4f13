"""A `become` that never answers is a failed task. From 2.19 Ansible calls its host unreachable, and so lost."""

import re
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError

TIMEOUT = re.compile("waiting for (privilege escalation|become success)")


def run_command(run: Callable[..., Any], action: Any, *args: Any, **kwargs: Any) -> Any:
    try:
        return run(action, *args, **kwargs)
    except AnsibleConnectionFailure as error:
        if not TIMEOUT.search(said := str(error).strip().rstrip(":.")):
            raise
    # A host that has fallen silent looks the same, and fails this too.
    action._connection.exec_command("exit 0", sudoable=False)
    raise AnsibleError(
        f"the host answers, but {action._connection.become.name} does not: {said}. "
        "Mend that on the host, or give it more seconds with the variable ansible_ssh_timeout"
    )
