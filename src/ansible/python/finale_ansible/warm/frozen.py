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
from typing import Any

from ansible import constants
from ansible.config.manager import find_ini_config_file
from ansible.constants import config
from ansible.utils import vars as unique_ids
from ansible.utils.path import cleanup_tmp_file

from finale_ansible.pipelining import READ_AT_START
from finale_ansible.warm import preload, settings
from finale_probe.resident.login import version

# The settings that the provider or the supervisor points into the run's own folder.
OWN_SETTINGS = ("DEFAULT_HOST_LIST", "DEFAULT_LOCAL_TMP", "PERSISTENT_CONTROL_PATH_DIR")


class Snapshot:
    def __init__(self, readers: settings.Readers) -> None:
        self.files = [*sys.path, site.getusersitepackages(), *filter(None, [constants.CONFIG_FILE])]
        self.versions, self.readers = list(map(version, self.files)), readers
        self.settings = {name: setting(name) for name in settings_of_the_process()}
        self.environment = dict(os.environ)
        definitions = config.get_configuration_definitions()
        self.variables = {entry["name"] for name in self.settings for entry in definitions[name].get("env") or ()}
        self.home = os.path.abspath(os.environ["HOME"])
        self.within_home = [name for name, (value, _) in self.settings.items() if f"{self.home}/" in str(value)]

    def is_outdated(self) -> bool:
        """Whether a Python package was installed or removed since, as a playbook may do, or the config was edited."""
        return list(map(version, self.files)) != self.versions

    def renew(self) -> str | None:
        """Makes a fork what a new process would be in its place. Returns why the run has to be cold, if it has to."""
        changed = [name for name, value in os.environ.items() if self.environment.get(name) != value]
        if obstacle := obstacle_in_python(changed):
            return obstacle
        try:
            earlier = self.renew_settings(changed)
            if frozen := settings.renew_copies(earlier, self.readers):
                return f"it sets {', '.join(sorted(frozen))}, which Ansible reads only as it starts"
        except Exception as error:
            # The cold run says more, with secrets masked.
            return f"its settings cannot be read: {type(error).__name__}"
        if settings.is_read_by_parser(list(earlier), self.readers):
            preload.forget_parser()
        # That is for the warm process's own folder.
        atexit.unregister(cleanup_tmp_file)
        for name in OWN_SETTINGS:
            constants.set_constant(name, config.get_config_value(name))
        unique_ids.random_int = secrets.token_hex(4)
        multiprocessing.current_process().authkey = secrets.token_bytes(32)
        tempfile.tempdir = None
        time.tzset()
        return None

    def renew_settings(self, changed_variables: list[str]) -> dict[str, Any]:
        """Returns the earlier values of those that have changed."""
        file, earlier = find_ini_config_file(config.WARNINGS), {}
        # A path that was set may be relative.
        is_alike = file == constants.CONFIG_FILE and self.variables.isdisjoint(changed_variables)
        if is_alike and all(setting(name) == it for name, it in self.settings.items() if not it[1]):
            home = os.path.abspath(os.environ["HOME"])
            for name in self.within_home:
                value = earlier[name] = getattr(constants, name)
                is_list = isinstance(value, list)
                moved = [path.replace(self.home, home) for path in (value if is_list else [value])]
                constants.set_constant(name, moved if is_list else moved[0])
            return earlier
        settings.read_file(file)
        # In their order, since a default may be made of an earlier one.
        for name, before in self.settings.items():
            if (now := setting(name)) != before:
                earlier[name] = getattr(constants, name)
                constants.set_constant(name, now[0])
        return earlier


def setting(name: str) -> tuple[Any, bool]:
    """Its value, and whether that is the default."""
    value, origin = config.get_config_value_and_origin(name, variables=vars(constants))
    return value, origin == "default"


def obstacle_in_python(changed: list[str]) -> str | None:
    if frozen := [name for name in changed if name.startswith(READ_AT_START)]:
        return f"only its own processes may be given {', '.join(frozen)}"
    if "HOME" in changed and "PYTHONUSERBASE" not in os.environ and os.path.isdir(os.path.expanduser("~/.local/lib")):
        return "it has Python packages in its HOME"
    if (paths := os.environ.get("PYTHONPATH")) and not all(map(os.path.isabs, paths.split(os.pathsep))):
        return "a relative path is set for PYTHONPATH"
    return None


def settings_of_the_process() -> list[str]:
    return [name for name in config.get_configuration_definitions() if name not in OWN_SETTINGS]
