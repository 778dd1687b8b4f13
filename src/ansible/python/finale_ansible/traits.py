"""What kind of task this is, told from its module and its rendered arguments. Pure functions, without Ansible.

Arguments may hold secrets, so they are judged here. Only these traits, digests and paths reach the provider.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any

from finale_ansible.events import plain

Arguments = Mapping[str, Any]

COMMANDS = {"command", "shell", "raw", "script", "expect", "win_command", "win_shell"}
REQUESTS = {"uri", "win_uri"}
SERVICES = {"service", "systemd", "systemd_service", "sysvinit", "supervisorctl", "win_service"}
RESTARTS = ("restarted", "reloaded")
PACKAGES = {"package", "apt", "yum", "dnf", "dnf5", "apk", "pacman", "zypper", "pkgng", "homebrew", "pip"}
# These act on Ansible's own memory, whatever they report.
BOOKKEEPING = {
    *("debug", "fail", "assert", "set_fact", "set_stats", "add_host", "group_by", "validate_argument_spec"),
    *("include", "include_tasks", "include_role", "include_vars"),
}
READERS = {"setup", "stat", "slurp", "find", "getent", "ping"}
WAITS = {"wait_for", "wait_for_connection", "async_status", "pause", "reboot"}
# All that one of these makes is in its own file, so it is gone when that is.
FILE_WRITERS = {
    *("file", "copy", "template", "assemble", "get_url", "unarchive", "git", "tempfile"),
    *("lineinfile", "blockinfile", "replace", "ini_file", "authorized_key"),
}
CHORE_COMMAND = re.compile(
    r"(/\S+/)?(systemctl (--user )?(daemon-reload|(restart|reload)( [\w@.-]+)+)|service [\w@.-]+ (restart|reload)"
    r"|apt(-get)?( -\w+)* update( -\w+)*|sleep [\d.]+)"
)
PIP_ELSEWHERE = re.compile(r"(^|\s)(-t|--target|--prefix|--root|--python)([\s=/]|$)")


def module_of(action: str) -> str:
    return action.rpartition(".")[2]


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(plain(values), sort_keys=True).encode()).hexdigest()[:16]


def is_false(condition: object) -> bool:
    """Whether a keyword such as `changed_when` is the constant false."""
    terms = condition if isinstance(condition, list) else [condition]
    return any(str(term).strip().lower() in ("false", "no") for term in terms)


def is_quiet(module: str, args: Arguments, changed_when: object) -> bool:
    if module in REQUESTS and not changed_when and not args.get("dest"):
        return str(args.get("method") or "GET").upper() in ("GET", "HEAD")
    return is_false(changed_when)


def is_opaque(module: str, args: Arguments, changed_when: object) -> bool:
    return module in COMMANDS | REQUESTS and not is_quiet(module, args, changed_when)


def is_reading(module: str) -> bool:
    return module in BOOKKEEPING | READERS or module.endswith(("_info", "_facts"))


def is_chore(module: str, args: Arguments) -> bool:
    if module in SERVICES:
        return not has_lasting_effect(args) and args.get("state") in (None, *RESTARTS)
    if module in PACKAGES:
        named = any(args.get(key) for key in ("name", "pkg", "package", "deb", "upgrade", "autoremove"))
        return not named and any(args.get(key) for key in ("update_cache", "update-cache", "cache_valid_time"))
    if module in COMMANDS:
        return CHORE_COMMAND.fullmatch(str(args.get("_raw_params") or args.get("cmd")).strip()) is not None
    return module in WAITS


def has_lasting_effect(service: Arguments) -> bool:
    return service.get("enabled") is not None or service.get("masked") is not None


def is_removal(args: Arguments) -> bool:
    return args.get("state") in ("absent", "removed") or bool(args.get("removes"))


def is_shareable(module: str, args: Arguments) -> bool:
    """Whether it sets up something that other work is likely to need too."""
    return module in PACKAGES or (module == "file" and args.get("state") == "directory")


def installs_a_file(module: str, args: Arguments) -> bool:
    """Whether it installs a package from a file, without which it cannot even tell the package's name."""
    names = args.get("name") if isinstance(args.get("name"), list) else [args.get("name")]
    return module in PACKAGES and (bool(args.get("deb")) or any(str(name).endswith(".rpm") for name in names or ()))


def writes_a_file(module: str, args: Arguments) -> bool:
    return module in FILE_WRITERS or (module == "pip" and bool(args.get("virtualenv")))


def arguments_to_check(module: str, args: Arguments) -> Arguments:
    """The arguments without those for which a check reports a change without looking."""
    if module in SERVICES and has_lasting_effect(args) and args.get("state") in RESTARTS:
        return {key: value for key, value in args.items() if key != "state"}
    # Few of pip's bear on where to look.
    if module == "pip" and not PIP_ELSEWHERE.search(str(args.get("extra_args"))):
        return {key: value for key, value in args.items() if key != "extra_args"}
    return args


def guesses(module: str, args: Arguments) -> bool:
    """Whether a check reports a change without looking, for a task whose own file can be looked for instead."""
    if module != "pip" or not args.get("virtualenv"):
        return False
    is_vague = args.get("requirements") or args.get("state") == "latest" or not args.get("name")
    return bool(is_vague or arguments_to_check(module, args).get("extra_args"))


def own_file(module: str, args: Arguments, result: Arguments) -> str | None:
    """The file that a task makes or removes. What a module returns is exact; an argument may name only its folder."""
    named = (args.get("dest"), args.get("path"), args.get("name") if module in ("file", "lineinfile") else None)
    # The `path` of tempfile is the folder to make something in.
    candidates = (
        promised_file(module, args),
        result.get("keyfile"),
        result.get("dest"),
        result.get("path"),
        *(() if module == "tempfile" else named),
    )
    return next((str(path) for path in candidates if isinstance(path, str) and 0 < len(path) <= 4096), None)


def promised_file(module: str, args: Arguments) -> str | None:
    """The file of `creates`, or pip's environment. A task that fails for want of its `chdir` never looks for it."""
    if not (creates := str(args.get("virtualenv" if module == "pip" else "creates") or "")):
        return None
    if module == "unarchive":
        # Its `dest` is often shared, like /opt. A `creates` outside that is the work of some later task.
        return creates if PurePosixPath(creates).is_relative_to(str(args.get("dest"))) else None
    folder = "" if creates.startswith("~") else str(args.get("chdir") or "")
    return str(PurePosixPath(folder, creates)) if module in COMMANDS | {"pip"} else None


def has_found(module: str, answer: Arguments) -> bool | None:
    """Whether the thing that a task makes was there before it ran, for modules whose answer tells.

    A change alone does not tell: a download, a checkout or an account can exist and still differ.
    """
    if module == "user":
        # A check of an account that is not there ends early, and cannot fail.
        return "append" in answer or bool(answer.get("failed"))
    if answer.get("failed"):
        return None
    if module == "get_url":
        return bool(answer.get("checksum_dest")) or not answer.get("checksum_src")
    if module == "git" and "before" in answer:
        return answer["before"] is not None
    if module == "file" and isinstance(answer.get("diff"), Mapping):
        return bool(answer["diff"].get("before", {}).get("state") != "absent")
    return None


def subject(module: str, args: Arguments) -> str | None:
    """A digest of the thing that a task is about, by which it is known again after an edit."""
    name = next((args[key] for key in ("dest", "path", "name", "cmd", "_raw_params") if args.get(key)), None)
    return digest(module, name, args.get("line")) if name else None


def identity_of_item(item: object) -> object:
    """In a loop over a registered loop, the item is a whole result, which differs in every run."""
    while isinstance(item, Mapping) and item.get("ansible_loop_var") in item:
        item = item[item["ansible_loop_var"]]
    return item


def label_of_item(item: object) -> str:
    """A name for a loop item that shows no more of it than it must: a mapping often holds a password."""
    if isinstance(item, Mapping):
        return label_of_item(next((item[key] for key in ("name", "key", "dest", "path") if key in item), "..."))
    return "..." if isinstance(item, list | tuple) else str(item)


def variables_in(expressions: Iterable[object], variables: Arguments) -> list[str]:
    """The variables that expressions use, also through other variables whose values are templates."""
    found: set[str] = set()
    pending = [str(expression) for expression in expressions]
    while pending:
        for name in set(re.findall(r"(?<![\w.'\"])[A-Za-z_]\w*", pending.pop())) - found:
            if name in variables:
                found.add(name)
                if isinstance(value := variables[name], str) and "{{" in value:
                    pending.append(value)
    return sorted(found)
