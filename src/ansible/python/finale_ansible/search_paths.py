"""Where a run looks for roles and collections, and where the commands that it starts do."""

import contextlib
import os
from pathlib import Path

from ansible import constants

from finale_ansible.request import Request


def install(request: Request) -> None:
    repository = os.path.realpath(request.repository) if request.repository else None
    for kind, paths, ours in (
        ("roles", constants.DEFAULT_ROLES_PATH, request.roles_paths),
        ("collections", constants.COLLECTIONS_PATHS, request.collections_paths),
    ):
        own = [path for path in paths if repository and Path(path).resolve().is_relative_to(repository)]
        last = [f"{request.ansible_home}/{kind}"] if request.ansible_home else []
        if kind == "roles" and own and own[0] == paths[0]:
            link_roles(Path(own[0]), [*own, *ours], str(repository))
        is_added_to = any(os.path.isdir(path) and path not in paths for path in [*ours, *last])
        # In place, since the loaders of plugins hold these very lists.
        paths[:] = dict.fromkeys([*own, *ours, *paths, *last])
        # ansible-galaxy installs into the first, which must be neither shared nor closed.
        shown = [path for path in paths if os.path.isdir(path)]
        first = own[:1] or [os.path.expanduser(f"~/.ansible/{kind}")]
        # The variable would overrule the config of a command that runs in another folder.
        if is_added_to:
            os.environ[f"ANSIBLE_{kind.upper()}_PATH"] = os.pathsep.join(dict.fromkeys([*first, *shown]))


def link_roles(first: Path, paths: list[str], repository: str) -> None:
    """By hand they are installed into the repository's first path, and playbooks name files of theirs there."""
    found = {role.name: role for path in reversed(paths) for role in Path(path).glob("*/")}
    for name, role in found.items():
        if not role.parent.resolve().is_relative_to(repository):
            with contextlib.suppress(OSError):
                first.mkdir(parents=True, exist_ok=True)
                (first / name).symlink_to(role)
