"""Lets an inline teardown or observe playbook see the variables, roles and plugins of the main content's plays.

Ansible looks for these beside the file that a play is written in, which need not be the one that imports it.
"""

import contextlib
import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.executor.playbook_executor import PlaybookExecutor
from ansible.inventory.helpers import sort_groups
from ansible.inventory.host import Host
from ansible.plugins.loader import add_all_plugin_dirs
from ansible.utils.collection_loader._collection_finder import _get_collection_playbook_path
from ansible.vars import manager

from finale_ansible import internals
from finale_ansible.hooks import wrap

Call = Callable[..., Any]


def lend_to(inline: str, playbooks: list[str]) -> None:
    home = Path(inline).resolve().parent
    folders: list[Path] = []

    def run(run_plainly: Call, executor: Any) -> Any:
        found = (folder for name in playbooks for folder in play_folders(executor._loader, name, Path.cwd(), ()))
        folders.extend(dict.fromkeys(found))
        constants.DEFAULT_ROLES_PATH[:0] = [str(folder / "roles") for folder in folders]
        for folder in folders:
            add_all_plugin_dirs(str(folder))
        return run_plainly(executor)

    def get_vars(get: Call, loader: Any, path: str, entities: list[Any], stage: str) -> Any:
        variables = dict(get(loader, path, entities, stage))
        if folders == [home] or Path(path).resolve() != home:
            return variables
        for folder in folders:
            variables |= get(loader, str(folder), entities, stage)
        # A host's own variables come last, so this wins over what each level has given.
        for host in entities if folders[1:] else ():
            if isinstance(host, Host):
                levels = [*sort_groups(host.get_groups()), host]
                variables |= disputes([get(loader, str(folder), levels, stage) for folder in folders])
        return variables

    wrap(PlaybookExecutor, "run", run)
    wrap(manager, "get_vars_from_path", get_vars)


def play_folders(loader: Any, name: str, base: Path, importers: tuple[Path, ...]) -> Iterator[Path]:
    """A playbook that cannot be read is passed over: it may be the reason for the inline one."""
    in_collection = _get_collection_playbook_path(name)
    path = Path(in_collection[1] if in_collection else base / name).resolve()
    entries: object = []
    with contextlib.suppress(AnsibleError):
        entries = loader.load_from_file(str(path), cache="none") if path not in importers else []
    for entry in entries if isinstance(entries, list) else ():
        keys = entry if isinstance(entry, Mapping) else ()
        if imported := next((entry[key] for key in keys if key in constants._ACTION_IMPORT_PLAYBOOK), None):
            yield from play_folders(loader, str(imported), path.parent, (*importers, path))
        else:
            yield path.parent


def disputes(sources: list[Mapping[str, Any]]) -> dict[str, Any]:
    """A variable on which two folders differ fails the task that uses it. Either value could be the wrong one."""
    first: dict[str, Any] = {}
    failing = {}
    for source in sources:
        for name, value in source.items():
            if name in first and not is_same(first[name], value):
                problem = f"the plays of the main content have several values of {name}; set it in the inline playbook"
                failing[name] = internals.as_template(f"{{{{ undef() | mandatory({json.dumps(problem)}) }}}}")
            first.setdefault(name, value)
    return failing


def is_same(one: object, other: object) -> bool:
    """Comparing opens a vault, whose password only a task that uses the value needs."""
    try:
        return bool(one == other)
    except AnsibleError:
        return False
