"""Each object has its own HOME. Ansible alone would take `~` from /etc/passwd for a task that runs here."""

import os
from collections.abc import Callable
from typing import Any

from finale_ansible import connections


def expand_user(
    expand: Callable[..., str], action: Any, path: str, sudoable: bool = True, *args: Any, **kwargs: Any
) -> str:
    connection = action._connection
    if connections.is_here(connection) and not (sudoable and connection.become) and path.partition("/")[0] == "~":
        return os.path.expanduser(path)
    return expand(action, path, sudoable, *args, **kwargs)
