"""What an install is to fetch. ansible-galaxy reads each file, and this joins the lists."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.galaxy.role import GalaxyRole
from ansible.module_utils.common.yaml import yaml_load
from ansible.playbook.role.requirement import RoleRequirement
from yaml import YAMLError

from finale_ansible import connections

OF_THE_CONFIG = "the ProviderConfig's requirements"


@dataclass(frozen=True)
class Wanted:
    kind: str
    # The ProviderConfig's requirements, and the roles of the spec.
    text: str | None
    roles: list[str | dict[str, str]]
    # Or else a repository's, with the folders of `roles` and `collections` that the provider has already.
    files: list[str]
    present: dict[str, list[str]] | None
    # How many folders the working directory is below the repository's top.
    depth: int
    # The run has another image, which may lack any collection of the provider's.
    is_for_another_image: bool = False

    def read(self, parse: Callable[..., Any], cli: Any, _: str, *args: Any, **kwargs: Any) -> dict[str, list[Any]]:
        found: dict[str, list[Any]] = {"roles": [], "collections": []}
        key = f"{self.kind}s"
        for name, path in self.paths().items():
            try:
                if lists(key, path, is_surely_ours=self.text is not None):
                    found[key] += parse(cli, str(path), *args, **kwargs)[key]
            except Exception as error:
                sys.exit(f"{name}: " + " ".join(str(error).replace(str(path), name).split()))
        found["roles"] = [role for role in found["roles"] if not self.has(role)]
        for role in self.roles:
            name = role if isinstance(role, str) else role["name"]
            others = [listed for listed in found["roles"] if name not in (listed.name, listed.src)]
            # A plain name leaves the source and the version to the requirements.
            if isinstance(role, dict) or len(others) == len(found["roles"]):
                fields = RoleRequirement.role_yaml_parse(role if isinstance(role, dict) else {"name": role})
                found["roles"] = [*others, GalaxyRole(cli.galaxy, cli.lazy_role_api, **fields)]
        return found

    def paths(self) -> dict[str, Path]:
        if self.text is None:
            return {name: Path(name).absolute() for name in self.files}
        path = connections.folder() / "requirements.yml"
        path.write_text(self.text)
        return {OF_THE_CONFIG: path}

    def has(self, role: Any) -> bool:
        """Whether the repository has a role itself, or the provider has the one of Galaxy that it asks for."""
        if self.present is None:
            return False
        top = os.path.abspath("../" * self.depth)
        own = ["roles", *(path for path in constants.DEFAULT_ROLES_PATH if Path(path).is_relative_to(top))]
        if any(Path(folder, role.name).is_dir() for folder in own):
            return True
        found = next(filter(Path.is_dir, (Path(folder, role.name) for folder in self.present["roles"])), None)
        if found is None or role.scm or "/" in role.src:
            return False
        note = found / "meta/.galaxy_install_info"
        return not role.version or not note.exists() or str(yaml_load(note.read_text())["version"]) == str(role.version)


def lists(key: str, path: Path, is_surely_ours: bool) -> bool:
    """Whether ansible-galaxy has anything to say of a file. In a repository the name may be another tool's."""
    try:
        content = yaml_load(path.read_bytes())
    except YAMLError:
        return True
    if isinstance(content, dict):
        if not isinstance(content.get(key) or [], list):
            raise ValueError(f"it has `{key}` that is not a list; start each entry with `-`")
        return is_surely_ours or key in content
    return content is not None and (key == "roles" or not isinstance(content, list))
