"""What the provider asks of one run."""

from dataclasses import dataclass
from typing import Any

from finale_ansible.machines import Aim, Machine


@dataclass(frozen=True)
class Passwords:
    # The object's own folder.
    folder: str
    # What the `password` lookup has written, by path. One within the folder is relative.
    files: dict[str, str]
    # A secret of the object, from which its first password for each path is derived.
    seed: str | None


@dataclass(frozen=True)
class Inventory:
    path: str
    # The fields that Finale has joined into this file, each with the number of lines before it. None in a repository.
    parts: list[tuple[str, int]]


@dataclass(frozen=True)
class Listing:
    # The file for what inventory scripts and plugins have listed.
    path: str
    # Whether it stands in for them, or is to be written.
    is_replayed: bool


@dataclass(frozen=True)
class VarFile:
    path: str
    # What the spec calls it.
    field: str
    # Whether its values must stay text, and be masked.
    is_secret: bool


@dataclass(frozen=True)
class Selection:
    tags: list[str]
    skip_tags: list[str]
    limit: str | None
    # The keys of tasks, and the hosts, that it goes without.
    not_tasks: list[str]
    not_hosts: list[str]


@dataclass(frozen=True)
class Request:
    playbooks: list[str]
    # The main content's, if `playbooks` is an inline one that stands in for them.
    main_playbooks: list[str]
    # With none, that of the repository's `ansible.cfg`.
    inventories: list[Inventory]
    # In a deletion, the inventory as it is now, if it is not as it was applied.
    live_inventories: list[Inventory] | None
    # If a part of the inventory is secret: the part that is written in the spec.
    public_inventory: str | None
    listing: Listing | None
    # In rising precedence.
    var_files: list[VarFile]
    # A task runs on a host if any of these has both.
    selections: list[Selection]
    verbosity: int
    # The names of their files, and the paths of those that are SSH keys.
    credentials: list[str]
    ssh_keys: list[str]
    # The run's copy of one.
    repository: str | None
    roles_paths: list[str]
    collections_paths: list[str]
    # The provider's own `~/.ansible`, which is searched last.
    ansible_home: str | None
    check: bool
    # Whether the check is to tell its diffs.
    is_plan: bool
    is_observation: bool
    # Whether plain `state` follows the wanted state.
    plain_state: bool
    # Digests of the arguments of quiet tasks that may run for real in a check.
    probes: list[str]
    # Files to look for when the task that made them fails or does not run, by "TASK ITEM HOST".
    own_files: dict[str, list[str]]
    # Whether each module takes the probe along.
    records: bool
    # Whether what a task finds in place may be the work of an apply that is not on record.
    is_in_doubt: bool
    # For a look, or without `check` for an undo, the steps of each host: the twins of `Step` in `look.rs`.
    look: dict[str, list[dict[str, Any]]] | None
    # For a teardown and its check, the marks of what is to stay for other objects: on some hosts, or on `local://`.
    claimed: list[tuple[list[str], list[str]]] | None
    # For the same runs, the keys of the tasks that applies have run.
    applied_tasks: list[str]
    skip_hosts: list[str]
    # Hosts that applies reached. A pattern can skip one that has since left the inventory.
    reached_hosts: list[str]
    aim: Aim
    passwords: Passwords


def decode(job: dict[str, Any]) -> Request:
    machines = {
        host: [Machine(fields["address"], fields["id"], fields["key"]) for fields in known]
        for host, known in job["aim"]["machines"].items()
    }
    job["aim"], job["passwords"] = Aim(**job["aim"] | {"machines": machines}), Passwords(**job["passwords"])
    lists = {"inventories": Inventory, "live_inventories": Inventory, "var_files": VarFile, "selections": Selection}
    for name, kind in lists.items():
        job[name] = job[name] and [kind(**fields) for fields in job[name]]
    job["listing"] = job["listing"] and Listing(**job["listing"])
    return Request(**job)
