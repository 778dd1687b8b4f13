"""Puts the temporary files of modules that run here into the run's own folder, which goes with it.

Ansible leaves them if a task is cut short. They hold the module's arguments, and would fill the provider's disk.
"""

import shutil
import tempfile
from collections.abc import Callable
from typing import Any, AnyStr

from ansible import constants

from finale_ansible import connections

# How the wrapper around a module makes the folder for its payload.
UNPACKING = "tempfile.mkdtemp(prefix='ansible_"


def ends_with_run(action: Any) -> bool:
    """A background task may outlive its run, and with `become` the files are another user's."""
    is_ours = connections.is_here(action._connection) and action._connection.become is None
    return is_ours and not action._task.async_val and not constants.DEFAULT_KEEP_REMOTE_FILES


def make_folder(make: Callable[..., str], action: Any, *args: Any, **kwargs: Any) -> str:
    if not ends_with_run(action):
        return make(action, *args, **kwargs)
    shell = action._connection._shell
    folder = tempfile.mkdtemp(prefix=shell._generate_temp_dir_name(), dir=connections.folder()) + "/"
    shell.tmpdir, action._cleanup_remote_tmp = folder, True
    return folder


def remove_folder(remove: Callable[..., None], action: Any, tmp_path: Any, force: bool = False) -> None:
    shell = action._connection._shell
    folder = tmp_path or shell.tmpdir
    if not (ends_with_run(action) and str(folder).startswith(f"{connections.folder()}/ansible-tmp-")):
        remove(action, tmp_path, force)
    elif force or action._should_remove_tmp_path(folder):
        shutil.rmtree(folder, ignore_errors=True)
        shell.tmpdir = None


def transfer(send: Callable[..., Any], action: Any, remote_path: Any, data: Any) -> Any:
    return send(action, remote_path, redirected(action, data) if "AnsiballZ_" in str(remote_path) else data)


def pipe(
    run: Callable[..., Any],
    action: Any,
    cmd: Any,
    sudoable: bool = True,
    in_data: Any = None,
    *args: Any,
    **kwargs: Any,
) -> Any:
    return run(action, cmd, sudoable, in_data and redirected(action, in_data), *args, **kwargs)


def redirected(action: Any, wrapper: AnyStr) -> AnyStr:
    """TMPDIR would do the same, but also for all that the module starts."""
    if not ends_with_run(action):
        return wrapper
    # An interpreter that the user names may lead off this machine.
    folder = ascii(str(connections.folder()))
    return unpacking_in(f"{folder} if os.access({folder}, os.W_OK) else None", wrapper)


def unpacking_in(expression: str, wrapper: AnyStr) -> AnyStr:
    inside = UNPACKING.replace("(", f"(dir={expression}, ")
    if isinstance(wrapper, bytes):
        return wrapper.replace(UNPACKING.encode(), inside.encode(), 1)
    return wrapper.replace(UNPACKING, inside, 1)
