"""What importing Ansible fixes for good, and whether a new process would fix it the same way.

The environment is among that. The provider keeps a warm process for each one that objects can share. The run's own
paths, and variables that are secret or a tenant's, are set only in its fork.
"""

import atexit
import multiprocessing
import os
import secrets
import site
import sys
import tempfile
import time

from ansible import constants
from ansible.config.manager import find_ini_config_file
from ansible.constants import config
from ansible.utils import vars as unique_ids
from ansible.utils.path import cleanup_tmp_file

# The settings that the provider or the supervisor points into the run's own folder.
OWN_SETTINGS = ("DEFAULT_HOST_LIST", "DEFAULT_LOCAL_TMP", "PERSISTENT_CONTROL_PATH_DIR")
# The beginnings of the variables that Python and its libraries read as they start.
READ_AT_START = ("PYTHON", "LD_", "LANG", "LC_", "OPENSSL_", "GLIBC_")


class Snapshot:
    def __init__(self) -> None:
        self.files = [*sys.path, site.getusersitepackages(), *filter(None, [constants.CONFIG_FILE])]
        self.versions = versions_of(self.files)
        origins = {
            name: config.get_config_value_and_origin(name, variables=vars(constants))[1]
            for name in settings_of_the_process()
        }
        self.settings = {name: config.get_config_value(name) for name in origins if origins[name] != "default"}
        self.environment = dict(os.environ)
        definitions = config.get_configuration_definitions()
        self.variables = {entry["name"] for name in origins for entry in definitions[name].get("env") or ()}
        self.home = os.path.abspath(os.environ["HOME"])
        self.within_home = [name for name in origins if f"{self.home}/" in str(getattr(constants, name, ""))]

    def is_outdated(self) -> bool:
        """Whether a Python package was installed or removed since, as a playbook may do, or the config was edited."""
        return versions_of(self.files) != self.versions

    def obstacle(self) -> str | None:
        """Why a run in the working directory has to be cold, if it has to."""
        if (found := find_ini_config_file()) != constants.CONFIG_FILE:
            return f"it has a config file of its own, {found}"
        changed = [name for name, value in os.environ.items() if self.environment.get(name) != value]
        if frozen := [name for name in changed if name in self.variables or name.startswith(READ_AT_START)]:
            return f"only its own processes may be given {', '.join(frozen)}"
        if (
            "HOME" in changed
            and "PYTHONUSERBASE" not in os.environ
            and os.path.isdir(os.path.expanduser("~/.local/lib"))
        ):
            return "it has Python packages in its HOME"
        relative = [name for name, value in self.settings.items() if config.get_config_value(name) != value]
        if (paths := os.environ.get("PYTHONPATH")) and not all(map(os.path.isabs, paths.split(os.pathsep))):
            relative.append("PYTHONPATH")
        return f"a relative path is set for {', '.join(relative)}" if relative else None

    def renew(self) -> None:
        """Sets anew, in a fork, what no two runs may share."""
        home = os.path.abspath(os.environ["HOME"])
        for name in self.within_home:
            if isinstance(value := getattr(constants, name), list):
                # The loaders of plugins hold these very lists.
                value[:] = [path.replace(self.home, home) for path in value]
            else:
                constants.set_constant(name, value.replace(self.home, home))
        # That is for the warm process's own folder.
        atexit.unregister(cleanup_tmp_file)
        for name in OWN_SETTINGS:
            constants.set_constant(name, config.get_config_value(name))
        unique_ids.random_int = secrets.token_hex(4)
        multiprocessing.current_process().authkey = secrets.token_bytes(32)
        tempfile.tempdir = None
        time.tzset()


def versions_of(paths: list[str]) -> list[tuple[int, int] | None]:
    def version(path: str) -> tuple[int, int] | None:
        try:
            status = os.stat(path)
        except OSError:
            return None
        return status.st_ino, status.st_ctime_ns

    return [version(path) for path in paths]


def settings_of_the_process() -> list[str]:
    return [name for name in config.get_configuration_definitions() if name not in OWN_SETTINGS]
