"""What the probe is told of a task: the twin of its `brief.py`. Pure functions, without Ansible."""

import contextlib
import re
import shlex
from collections.abc import Iterator
from typing import Any

from finale_ansible import traits
from finale_ansible.modules import Module
from finale_ansible.traits import Arguments

# These change a part of a file, which others may share.
EDITORS = {"lineinfile", "blockinfile", "replace", "cron", "known_hosts", "apt_key", "apt_repository", "yum_repository"}
WHOLE_FILE_WRITERS = {"copy", "template", "assemble", "get_url"}
# The argument that names the directory which a module keeps up as a whole.
TREES = {"git": "dest", "pip": "virtualenv"}
ROLES = {
    **dict.fromkeys(traits.COMMANDS, "command"),
    **dict.fromkeys(traits.PACKAGES, "package"),
    **dict.fromkeys(traits.SERVICES, "service"),
    **dict.fromkeys(EDITORS, "editor"),
    **dict.fromkeys(("user", "group"), "account"),
}
# Other collections' editors, which follow no built-in's rules in a check.
OTHER_EDITORS = {
    "ansible.posix.mount",
    "ansible.posix.sysctl",
    "community.general.htpasswd",
    "community.general.pam_limits",
}
NAMES = ("name", "pkg", "package", "user", "group", "groups", "service", "unit")
PATHS = ("dest", "path", "destfile", "creates", "virtualenv", "sysctl_file")
WORD = re.compile(r"[^\s'\"=,;|&<>()`:]+")
WORDS_LIMIT, PATHS_LIMIT, PATH_LIMIT = 5000, 200, 4096


def brief(module: Module, args: Arguments, script: str = "") -> dict[str, Any]:
    role = "editor" if module.name in OTHER_EDITORS else ROLES.get(module.kind, "")
    words = [word for key in NAMES for value in texts(args.get(key)) for word in (value, *WORD.findall(value))]
    keys = (*PATHS, "name") if module.kind in ("file", "lineinfile", "blockinfile", "replace") else PATHS
    paths = [path for key in keys for path in texts(args.get(key))]
    if role == "command":
        for line in (*(it for key in ("_raw_params", "cmd", "command") for it in texts(args.get(key))), script):
            words += WORD.findall(line)
            with contextlib.suppress(ValueError):
                words += shlex.split(line[:PATH_LIMIT])
        words += texts(args.get("argv"))
        paths += [word for word in words if word.startswith(("/", "~/", "$HOME/")) and not word.startswith("//")]
    if module.kind == "cron":
        words.append("crontab")
    paths = [path for path in dict.fromkeys(paths) if 0 < len(path) < PATH_LIMIT and "\0" not in path][:PATHS_LIMIT]
    return {
        "role": role,
        "sets_content": (role == "" or module.kind == "replace") and not traits.is_removal(module, args),
        "overwrites": module.kind in {*WHOLE_FILE_WRITERS, "unarchive"},
        "restart": restart_in(role, args, words),
        "tree": next(texts(args.get(TREES.get(module.kind, ""))), ""),
        "words": [word for word in dict.fromkeys(words) if len(word) < PATH_LIMIT][:WORDS_LIMIT],
        "directory": next(texts(args.get("chdir")), ""),
        "paths": paths,
        "promised": [path for path in texts(args.get("creates")) if path in paths],
        "ignored": [path for key in ("_ansible_remote_tmp", "_ansible_tmpdir") for path in texts(args.get(key))],
    }


def restart_in(role: str, args: Arguments, words: list[str]) -> str:
    said = words if role == "command" else [str(args.get("state")).removesuffix("ed")] if role == "service" else []
    return next((verb for verb in ("restart", "reload") if verb in said), "")


def texts(value: object) -> Iterator[str]:
    return (str(item) for item in (value if isinstance(value, list) else [value]) if isinstance(item, str))
