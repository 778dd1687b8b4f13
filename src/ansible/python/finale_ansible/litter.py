"""Has the supervisor remove the temporary files of modules that run here. Ansible leaves them if a task is cut short.

They hold the module's arguments, and would fill the provider's disk.
"""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible import constants

from finale_ansible import connections, supervisor

# How the wrapper around a module makes the folder for its payload.
UNPACKING = "tempfile.mkdtemp(prefix='ansible_"


def ends_with_run(action: Any) -> bool:
    """A background task may outlive its run, and with `become` the files are another user's."""
    connection = action._connection
    is_here = getattr(connection, "transport", None) == "local" and connection.become is None
    return is_here and not action._task.async_val and not constants.DEFAULT_KEEP_REMOTE_FILES


def note_folder(make: Callable[..., str], action: Any, *args: Any, **kwargs: Any) -> str:
    folder = make(action, *args, **kwargs)
    if ends_with_run(action):
        with contextlib.suppress(OSError):
            connections.folder().joinpath(supervisor.LINK_PREFIX + Path(folder).name).symlink_to(folder)
    return folder


def transfer(send: Callable[..., Any], action: Any, remote_path: Any, data: Any) -> Any:
    return send(action, remote_path, redirected(action, data) if "AnsiballZ_" in str(remote_path) else data)


def pipe(run: Callable[..., Any], action: Any, *args: Any, **kwargs: Any) -> Any:
    if kwargs.get("in_data"):
        kwargs["in_data"] = redirected(action, kwargs["in_data"])
    return run(action, *args, **kwargs)


def redirected(action: Any, wrapper: str | bytes) -> str | bytes:
    """TMPDIR would do the same, but also for all that the module starts."""
    if not ends_with_run(action):
        return wrapper
    # An interpreter that the user names may lead off this machine.
    folder = ascii(str(connections.folder()))
    inside = UNPACKING.replace("(", f"(dir={folder} if os.access({folder}, os.W_OK) else None, ")
    if isinstance(wrapper, bytes):
        return wrapper.replace(UNPACKING.encode(), inside.encode(), 1)
    return wrapper.replace(UNPACKING, inside, 1)
