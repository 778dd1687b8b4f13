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
from finale_ansible.modules import CHORE, Module

Arguments = Mapping[str, Any]

# These sets hold kinds, so each name also stands for its counterparts.
COMMANDS = {"command", "shell", "raw", "script", "expect"}
SERVICES = {"service", "systemd", "systemd_service", "sysvinit"}
RESTARTS = ("restarted", "reloaded")
# The last two are the words of network modules.
REMOVED = ("absent", "removed", "deleted", "purged")
PACKAGES = {"package", "apt", "yum", "dnf", "dnf5", "pip"}
INCLUDES = {"include", "include_tasks", "include_role"}
# These act on Ansible's own memory, whatever they report.
BOOKKEEPING = {
    *("debug", "fail", "assert", "set_fact", "set_stats", "add_host", "group_by", "validate_argument_spec"),
    *INCLUDES,
    "include_vars",
}
READERS = {"setup", "stat", "slurp", "find", "getent", "ping"}
WAITS = {"wait_for", "wait_for_connection", "async_status", "pause", "reboot"}
# All that one of these makes is in its own file, so it is gone when that is.
FILE_WRITERS = {
    *("file", "copy", "template", "assemble", "get_url", "unarchive", "git", "tempfile"),
    *("lineinfile", "blockinfile", "replace"),
}
CHORE_COMMAND = re.compile(
    r"(/\S+/)?(systemctl (--user )?(daemon-reload|(restart|reload)( [\w@.-]+)+)|service [\w@.-]+ (restart|reload)"
    r"|apt(-get)?( -\w+)* update( -\w+)*|sleep [\d.]+)"
    r"|(?i:restart-service( -name| -force| [\w.-]+)+|start-sleep( -\w+)? [\d.]+|iisreset(\.exe)?( /restart)?)"
)
AFTER_A_CHANGE = re.compile(
    r"((^| or )\(?\w+(\.changed| is changed?|\['changed'\])( ?\| ?(bool|d(efault)?\([Ff]alse\)))*\)?)+"
)
FACTS_OF_THINGS = re.compile(r"ansible_facts\W+(packages|services)\b|getent_\w|ansible_local\b")
# Stands for those among the names of variables.
OBSERVED = "ansible_facts of what is there"
COPIERS = re.compile(r"\b(cp|rsync|tar|install|cat|dd|zip|gzip|ln)\s")
PIP_ELSEWHERE = re.compile(r"(^|\s)(-t|--target|--prefix|--root|--python)([\s=/]|$)")


def module_of(action: str) -> str:
    """The last part of a name as it is written. It is for digests, and tells nothing about the module."""
    return action.rpartition(".")[2]


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(plain(values), sort_keys=True).encode()).hexdigest()[:16]


def is_false(condition: object) -> bool:
    """Whether a keyword such as `changed_when` is the constant false."""
    terms = condition if isinstance(condition, list) else [condition]
    return any(str(term).strip().lower() in ("false", "no") for term in terms)


def follows_a_change(when: Iterable[object]) -> bool:
    """Whether a task runs only when another has changed, as a handler does."""
    return any(AFTER_A_CHANGE.fullmatch(str(term).strip()) for term in when)


def is_quiet(module: Module, args: Arguments, changed_when: object) -> bool:
    return is_false(changed_when) or (not changed_when and only_fetches(module, args))


def only_fetches(module: Module, args: Arguments) -> bool:
    method = next((args[key] for key in ("method", "url_method", "action") if args.get(key)), "GET")
    return module.kind == "uri" and not args.get("dest") and str(method).upper() in ("GET", "HEAD")


def is_opaque(module: Module, args: Arguments, changed_when: object) -> bool:
    return module.kind in COMMANDS | {"uri"} and not is_quiet(module, args, changed_when)


def is_held_back(module: Module, args: Arguments, is_probe: bool) -> bool:
    """Whether a check must not run it at all. Of commands, only the built-ins are trusted with check mode."""
    # Waiting proves nothing, and `pause` waits in check mode too.
    if module.kind == "pause":
        return True
    if is_probe or only_fetches(module, args):
        return False
    if module.is_builtin:
        # It has no check mode, so not even its `creates` would be tested.
        return module.kind == "expect"
    # win_tempfile would report a change in every check of a teardown.
    return module.kind in COMMANDS | WAITS | {"uri", "tempfile", CHORE}


def is_guarded(module: Module, args: Arguments) -> bool:
    """Whether it has a `creates` that a check tests."""
    return module.kind in COMMANDS - {"raw"} | {"unarchive"} and bool(args.get("creates"))


def is_reading(module: Module) -> bool:
    return module.kind in BOOKKEEPING | READERS or module.name.endswith(("_info", "_facts"))


def is_chore(module: Module, args: Arguments) -> bool:
    if module.kind in SERVICES:
        return not has_lasting_effect(module, args) and args.get("state") in (None, *RESTARTS)
    if module.kind in PACKAGES:
        named = any(args.get(key) for key in ("name", "pkg", "package", "deb", "upgrade", "autoremove"))
        return not named and any(args.get(key) for key in ("update_cache", "update-cache", "cache_valid_time"))
    if module.kind in COMMANDS:
        line = next((args[key] for key in ("_raw_params", "cmd", "command", "script") if args.get(key)), "")
        return CHORE_COMMAND.fullmatch(str(line).strip()) is not None
    return module.kind in WAITS | {CHORE}


def has_lasting_effect(module: Module, service: Arguments) -> bool:
    if module.is_for_windows:
        # These also make a service, and set all about it.
        passing = ("name", "state", "force_dependent_services")
        return any(value is not None for key, value in service.items() if key not in passing)
    return service.get("enabled") is not None or service.get("masked") is not None


def is_removal(module: Module, args: Arguments) -> bool:
    if module.name == "ansible.netcommon.restconf_config":
        return args.get("method") == "delete"
    return args.get("state") in REMOVED or bool(args.get("removes"))


def is_shareable(module: Module, args: Arguments) -> bool:
    """Whether it sets up something that other work is likely to need too."""
    return module.kind in PACKAGES or (module.kind == "file" and args.get("state") == "directory")


def installs_a_file(module: Module, args: Arguments) -> bool:
    """Whether it installs a package from a file, without which it cannot even tell the package's name."""
    if module.name == "ansible.windows.win_package":
        return not any(args.get(key) for key in ("product_id", "creates_path", "creates_service"))
    names = args.get("name") if isinstance(args.get("name"), list) else [args.get("name")]
    return module.kind in PACKAGES and (
        bool(args.get("deb")) or any(str(name).endswith(".rpm") for name in names or ())
    )


def writes_a_file(module: Module, args: Arguments) -> bool:
    return module.kind in FILE_WRITERS or (module.kind == "pip" and bool(args.get("virtualenv")))


def arguments_to_check(module: Module, args: Arguments) -> Arguments:
    """The arguments without those for which a check reports a change without looking."""
    if module.kind in SERVICES and has_lasting_effect(module, args) and args.get("state") in RESTARTS:
        return {key: value for key, value in args.items() if key != "state"}
    # Few of pip's bear on where to look.
    if module.kind == "pip" and not PIP_ELSEWHERE.search(str(args.get("extra_args"))):
        return {key: value for key, value in args.items() if key != "extra_args"}
    return args


def guesses(module: Module, args: Arguments) -> bool:
    """Whether a check reports a change without looking, for a task whose own file can be looked for instead."""
    if module.kind != "pip" or not args.get("virtualenv"):
        return False
    is_vague = args.get("requirements") or args.get("state") == "latest" or not args.get("name")
    return bool(is_vague or arguments_to_check(module, args).get("extra_args"))


def own_file(module: Module, args: Arguments, result: Arguments) -> str | None:
    """The file that a task makes or removes. What a module returns is exact; an argument may name only its folder."""
    if has_other_path(module):
        return (promised := promised_file(module, args)) and with_slashes(module, promised)
    is_named = module.kind in ("file", "lineinfile")
    named = (args.get("dest"), args.get("path"), args.get("name") if is_named else None)
    # The `path` of tempfile is the folder to make something in.
    candidates = (
        promised_file(module, args),
        result.get("keyfile"),
        result.get("dest"),
        result.get("path"),
        *(() if module.kind == "tempfile" else named),
    )
    path = next((str(path) for path in candidates if isinstance(path, str) and 0 < len(path) <= 4096), None)
    return path and with_slashes(module, path)


def has_other_path(module: Module) -> bool:
    """Whether its `path` is no file that it makes, but a program to run or part of a URL."""
    if module.is_for_windows:
        return module.kind in ("package", "service") or module.name == "ansible.windows.win_powershell"
    return module.name == "ansible.netcommon.restconf_config" or (module.kind == "uri" and not module.is_builtin)


def with_slashes(module: Module, path: str) -> str:
    """Windows takes either kind, and with these the provider can tell what lies in a folder."""
    return path.replace("\\", "/") if module.is_for_windows and not path.startswith("\\\\?") else path


def file_to_look_for(module: Module, args: Arguments) -> str | None:
    """The file that a Windows module is about to write, if the rules ask whether it was there."""
    is_asked = module.is_for_windows and module.kind in ("file", "copy", "template", "get_url")
    return own_file(module, args, {}) if is_asked and not is_removal(module, args) else None


def promised_file(module: Module, args: Arguments) -> str | None:
    """The file of `creates`, or pip's environment. A task that fails for want of its `chdir` never looks for it."""
    if not (creates := str(args.get("virtualenv" if module.kind == "pip" else "creates") or "")):
        return None
    if module.kind == "unarchive":
        # Its `dest` is often shared, like /opt. A `creates` outside that is the work of some later task.
        inner, outer = (with_slashes(module, path) for path in (creates, str(args.get("dest"))))
        return creates if PurePosixPath(inner).is_relative_to(outer) else None
    folder = "" if creates.startswith("~") or module.is_for_windows else str(args.get("chdir") or "")
    return str(PurePosixPath(folder, creates)) if is_guarded(module, args) or module.kind == "pip" else None


def sources(module: Module, args: Arguments) -> list[str]:
    """The paths on its host that a task copies from. If they are deleted, what it made is all that is left of them."""
    given: Any
    if module.kind in COMMANDS:
        line = str([args.get(key) for key in ("_raw_params", "cmd", "argv")]).replace("',", " ")
        given = re.findall(r"(?<![\w.:/])/[^\s'\";|&<>*?\\]*", line) if COPIERS.search(line) else []
    elif module.kind in ("copy", "unarchive", "assemble"):
        given = [] if is_false(args.get("remote_src", module.kind == "assemble")) else [args.get("src")]
    else:
        given = args.get("path") if module.name == "community.general.archive" else []
    paths = (str(PurePosixPath(str(it))) for it in (given if isinstance(given, list) else [given]))
    return [path for path in paths if path.startswith("/") and path != "/" and len(path) <= 4096][:50]


def tells_by_diff(module: Module, args: Arguments) -> bool:
    return module.name in ("ansible.builtin.file", "ansible.windows.win_user") and not is_removal(module, args)


def has_found(module: Module, answer: Arguments, saw_file: bool | None) -> bool | None:
    """Whether the thing that a task makes was there before it ran, for modules whose answer or own look tells.

    A change alone does not tell: a download, a checkout or an account can exist and still differ.
    """
    if module.kind == "user" and module.is_for_windows:
        return bool(answer["diff"].get("before")) if isinstance(answer.get("diff"), Mapping) else None
    if module.kind in ("copy", "template") or module.is_for_windows:
        return saw_file
    if module.kind == "user":
        # A check of an account that is not there ends early, and cannot fail.
        return "append" in answer or bool(answer.get("failed"))
    if answer.get("failed"):
        return None
    if module.kind == "get_url":
        return bool(answer.get("checksum_dest")) or not answer.get("checksum_src")
    if module.kind == "git" and "before" in answer:
        return answer["before"] is not None
    if module.kind == "file" and isinstance(answer.get("diff"), Mapping):
        return bool(answer["diff"].get("before", {}).get("state") != "absent")
    return None


def subject(module: Module, args: Arguments) -> str | None:
    """A digest of the thing that a task is about, by which it is known again after an edit."""
    name = next((args[key] for key in ("dest", "path", "name", "cmd", "_raw_params") if args.get(key)), None)
    return digest(module.written, name, args.get("line")) if name else None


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
        found.update([OBSERVED] if FACTS_OF_THINGS.search(expression := pending.pop()) else ())
        for name in set(re.findall(r"(?<![\w.'\"])[A-Za-z_]\w*", expression)) - found:
            if name in variables:
                found.add(name)
                if isinstance(value := variables[name], str) and "{{" in value:
                    pending.append(value)
    return sorted(found)
