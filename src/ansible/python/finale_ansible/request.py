"""What the provider asks of one run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Request:
    playbooks: list[str]
    inventories: list[str]
    # Paths, in rising precedence, each with whether its values must stay text.
    var_files: list[tuple[str, bool]]
    roles_paths: list[str]
    collections_paths: list[str]
    check: bool
    # Whether plain `state` follows the wanted state.
    plain_state: bool
    # Digests of the arguments of quiet tasks that may run for real in a check.
    probes: list[str]
    # Files to look for when the task that made them fails or does not run, by "TASK ITEM HOST".
    own_files: dict[str, list[str]]
    skip_hosts: list[str]
    # Hosts that applies reached. A pattern can skip one that has since left the inventory.
    ledger_hosts: list[str]
