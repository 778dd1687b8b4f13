"""Where a job runs: its directory, its environment, and what it is confined to."""

import os
from dataclasses import dataclass

from finale_ansible import confinement, supervisor
from finale_ansible.confinement import landlock


@dataclass(frozen=True)
class Place:
    directory: str
    # The whole environment of a confined job. For another they are laid over the provider's.
    variables: dict[str, str]
    # The paths that a confined job may list, read and write.
    rules: dict[str, list[str]] | None
    # Where a confined job keeps the payloads of modules, since it may not write those that others run.
    payloads: str

    def ruleset(self, run_folder: str) -> int | None:
        if (rules := self.rules) is None:
            return None
        return landlock.ruleset(rules["listable"], rules["readable"], [*rules["writable"], run_folder])

    def enter(self, run_folder: str, ruleset: int | None) -> None:
        """Nothing that the object has a say in may be read or run before this."""
        if ruleset is not None:
            confinement.enter(ruleset)
            os.environ.clear()
        os.chdir(self.directory)
        os.environ.update(self.variables)
        os.environ[supervisor.SOCKETS_VARIABLE] = os.environ[supervisor.PERSISTENT_SOCKETS_VARIABLE] = run_folder
