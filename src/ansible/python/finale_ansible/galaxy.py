"""`ansible-galaxy install` in this process, so that what it chose can be written down, and chosen again.

A lock has the commit or version of each role and collection, dependencies included, and a digest of its files.
"""

import hashlib
import json
import os
import subprocess
import sys
import tarfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.cli.galaxy import GalaxyCLI
from ansible.galaxy import collection
from ansible.galaxy.collection import concrete_artifact_manager
from ansible.galaxy.collection.galaxy_api_proxy import MultiGalaxyAPIProxy
from ansible.galaxy.role import GalaxyRole
from ansible.playbook.role.requirement import RoleRequirement

from finale_ansible import traits
from finale_ansible.hooks import wrap
from finale_ansible.requirements import Wanted

Call = Callable[..., Any]
# An install writes these, and differently each time.
GENERATED = ("meta/.galaxy_install_info", "MANIFEST.json", "FILES.json")


def install(wanted: dict[str, Any], folder: str, lock_file: str, applied: dict[str, str]) -> None:
    lock, requirements, kind = Lock(applied), Wanted(**wanted), wanted["kind"]
    if requirements.present:
        # ansible-galaxy takes a collection that it finds there, if that meets the requirement.
        constants.COLLECTIONS_PATHS[:0] = [os.path.abspath("collections"), *requirements.present["collections"]]
    if requirements.is_for_another_image:
        sent = (folder, os.getcwd(), *(requirements.present or {}).get("collections", []))
        wrap(collection, "find_existing_collections", partial(find_only_in, sent))
    wrap(GalaxyCLI, "_parse_requirements_file", requirements.read)
    wrap(GalaxyRole, "install", lock.install_role)
    wrap(RoleRequirement, "scm_archive_role", lock.clone_role)
    wrap(concrete_artifact_manager, "_extract_collection_from_git", lock.clone_collection)
    wrap(MultiGalaxyAPIProxy, "get_collection_versions", lock.collection_versions)
    sys.argv = ["ansible-galaxy", kind, "install", "-r", "requirements.yml", "-p", folder]
    try:
        GalaxyCLI.cli_executor(sys.argv)
    except SystemExit as ending:
        if ending.code:
            raise
    for name, place in installed(kind, Path(folder)):
        if kind == "collection":
            manifest = json.loads((place / "MANIFEST.json").read_bytes())
            lock.chosen[f"version of {name}"] = manifest["collection_info"]["version"]
        files = lock.chosen[f"files of {name}"] = digest_of(place)
        if applied.get(f"files of {name}", files) != files:
            sys.exit(f"the source of {kind} {name} no longer has the files that were applied")
    Path(lock_file).write_text(json.dumps(lock.chosen))


def find_only_in(folders: tuple[str, ...], find: Callable[..., Any], path: Any, *args: Any, **kwargs: Any) -> Any:
    return find(path, *args, **kwargs) if os.fsdecode(path).startswith(folders) else []


class Lock:
    def __init__(self, applied: dict[str, str]) -> None:
        self.applied = applied
        self.chosen: dict[str, str] = {}

    def install_role(self, install: Call, role: Any) -> Any:
        key = f"version of {role.name}"
        role.version = self.applied.get(key, role.version)
        answer = install(role)
        if role.version and not role.scm:
            self.chosen[key] = str(role.version)
        return answer

    def clone_role(self, clone: Call, **spec: Any) -> Any:
        key = f"commit of {spec['name']}"
        archive = clone(**spec | {"version": self.applied.get(key, spec["version"])})
        with tarfile.open(archive) as opened:
            # `git archive` notes the commit there.
            if commit := opened.pax_headers.get("comment"):
                self.chosen[key] = commit
        return archive

    def clone_collection(self, clone: Call, url: str, version: str, folder: bytes) -> Any:
        key = f"commit of {traits.digest(url, version)}"
        # A version after a comma would win.
        asked = (url.partition(",")[0], self.applied[key]) if key in self.applied else (url, version)
        place = clone(*asked, folder)
        self.chosen[key] = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=place, text=True).strip()
        return place

    def collection_versions(self, look_up: Call, proxy: Any, requirement: Any) -> Any:
        offered, applied = look_up(proxy, requirement), self.applied.get(f"version of {requirement.fqcn}")
        return offered if applied is None else {(version, server) for version, server in offered if version == applied}


def installed(kind: str, folder: Path) -> Iterator[tuple[str, Path]]:
    if kind == "collection":
        for manifest in folder.glob("ansible_collections/*/*/MANIFEST.json"):
            yield ".".join(manifest.parts[-3:-1]), manifest.parent
    else:
        for note in folder.rglob(GENERATED[0]):
            yield str(note.parents[1].relative_to(folder)), note.parents[1]


def digest_of(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        name = str(path.relative_to(folder))
        if name not in GENERATED and (path.is_symlink() or path.is_file()):
            content = os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes()
            digest.update(os.fsencode(name) + b"\0" + hashlib.sha256(content).digest())
    return digest.hexdigest()[:24]
