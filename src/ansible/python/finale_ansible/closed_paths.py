"""A repository's config often has its log and its caches in /tmp, which a confined run cannot use.

Ansible asks access(2) first, which knows nothing of Landlock. So it would fail at the first write.
"""

import os
import tempfile
from collections.abc import Callable
from typing import Any

from ansible import constants

from finale_ansible import traits


def drop_log() -> None:
    """Before Ansible's display is imported, which opens it. The run's artifacts have the same output."""
    if constants.DEFAULT_LOG_PATH:
        try:
            os.close(os.open(constants.DEFAULT_LOG_PATH, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666))
        except OSError:
            constants.DEFAULT_LOG_PATH = None
            os.environ["ANSIBLE_LOG_PATH"] = os.devnull


def move_cache(find: Callable[..., str | None], *args: Any) -> str | None:
    """Of facts or of an inventory, into the object's HOME."""
    if folder := find(*args):
        try:
            os.makedirs(folder, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            return os.path.expanduser(f"~/.ansible/cache-{traits.digest(folder)}")
    return folder
