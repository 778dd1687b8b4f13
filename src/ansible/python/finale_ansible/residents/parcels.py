"""The file of a `copy` or a `template` travels with its module. That saves five commands, each of which is a login.

Until then it lies in a folder that is only a name. If the module goes the plain way after all, so does the file.
"""

import os
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from finale_ansible import pipelining

Call = Callable[..., Any]
ACTIONS = ("action/copy.py", "action/template.py")
SIZE_LIMIT = 1 << 20


@dataclass
class Parcel:
    folder: str = field(default_factory=lambda: f"/ansible-tmp-{secrets.randbits(96)}")
    files: dict[str, bytes] = field(default_factory=dict)
    # The folder on the host, once there has to be one.
    landed_in: str | None = None


def of(action: Any) -> Parcel | None:
    """With the shell, which `template` shares with the `copy` that it calls."""
    return getattr(action._connection._shell, "finale_parcel", None)


def unsent(action: Any) -> Parcel | None:
    return parcel if (parcel := of(action)) and not parcel.landed_in else None


def begin(action: Any) -> str | None:
    """In place of a folder on the host, for an action of which it is known what it does there."""
    # Where Ansible can give a file to another user, it makes a copy with other rights.
    if of(action) or action._is_become_unprivileged() or not pipelining.is_builtin(type(action).run, ACTIONS):
        return None
    shell, parcel = action._connection._shell, Parcel()
    shell.finale_parcel, shell.tmpdir = parcel, f"{parcel.folder}/"
    return f"{parcel.folder}/"


def add_file(send: Call, action: Any, local_path: str, remote_path: str) -> Any:
    if (parcel := unsent(action)) and os.path.dirname(remote_path) == parcel.folder:
        if os.path.isfile(local_path) and os.path.getsize(local_path) <= SIZE_LIMIT:
            parcel.files = {os.path.basename(remote_path): Path(local_path).read_bytes()}
            return remote_path
        land(action)
    return send(action, local_path, located(action, remote_path))


def permit(permit_plainly: Call, action: Any, paths: Any, *args: Any, **kwargs: Any) -> Any:
    return paths if unsent(action) else permit_plainly(action, paths, *args, **kwargs)


def land(action: Any) -> None:
    """Does what was put off."""
    if parcel := unsent(action):
        folder = parcel.landed_in = ActionBase._make_tmp_path(action)
        for name, content in parcel.files.items():
            action._fixup_perms2((folder, action._transfer_data(os.path.join(folder, name), content)))


def located(action: Any, path: Any) -> Any:
    if (parcel := of(action)) and parcel.landed_in and isinstance(path, str) and path.startswith(parcel.folder):
        return os.path.join(parcel.landed_in, os.path.basename(path))
    return path


def with_source(action: Any, module_args: Any) -> Any:
    has_moved = of(action) and "src" in (module_args or ())
    return {**module_args, "src": located(action, module_args["src"])} if has_moved else module_args


def end(remove: Call, action: Any, *args: Any, **kwargs: Any) -> None:
    shell = action._connection._shell
    if (parcel := vars(shell).pop("finale_parcel", None)) and not parcel.landed_in:
        shell.tmpdir = None
    else:
        # It may be the `copy` within a `template` that has made the folder.
        action._cleanup_remote_tmp |= bool(parcel)
        remove(action, *args, **kwargs)
