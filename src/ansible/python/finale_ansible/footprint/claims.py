"""The things that a task names, whether it made them or found them in place. Pure functions, without Ansible."""

import re
from collections.abc import Iterator, Mapping

from finale_ansible import traits
from finale_ansible.footprint.briefs import EDITORS, OTHER_EDITORS, WHOLE_FILE_WRITERS, texts
from finale_ansible.modules import Module
from finale_ansible.traits import Arguments
from finale_probe import things, wheels
from finale_probe.things import GONE, REQUESTED, SUSPECTED, Thing, thing

# The arguments that say which file a task edits, and which lines of it.
OF_A_LINE = (
    *("path", "dest", "destfile", "name", "user", "cron_file", "filename", "file"),
    *("line", "marker", "key", "section", "option", "repo"),
)
PACKAGE = re.compile(r"([A-Za-z0-9][\w.+-]*)(?:$|[=<>~!\[:; ])")


def part(module: Module, args: Arguments, user: str) -> str:
    """Tells the lines of one task from those of another in the same file."""
    keys = (*OF_A_LINE, "regexp") if module.name == "ansible.builtin.replace" else OF_A_LINE
    is_users_own = user and not args.get("user") and not str(traits.own_file(module, args, {})).startswith("/")
    words = [args.get(key) for key in keys] + ([user] if is_users_own else [])
    return "" if module.kind in traits.COMMANDS else traits.digest(words)


def claims(
    module: Module, args: Arguments, result: Arguments, resolved: Mapping[str, list[str]], user: str
) -> list[Thing]:
    """One that no look could find by what is known here is only suspected."""
    if (
        module.is_for_windows
        or traits.is_chore(module, args)
        or (traits.is_removal(module, args) and not args.get("creates"))
    ):
        return []
    path, kind = traits.own_file(module, args, result), module.kind
    found = list(named(module, args))
    if kind in EDITORS | WHOLE_FILE_WRITERS or module.name in OTHER_EDITORS:
        lines = lines_in(module, args)
        real = things.real(resolved[path][-1]) if path in resolved and path else path or ""
        found.append(
            thing("line", real, REQUESTED if lines and is_whole(path) else SUSPECTED, part(module, args, user))
            | {"lines": lines}
        )
    if path and (made := file_made(module, args, result)):
        names = resolved.get(str(args.get("creates"))) or resolved.get(path) or [things.written(path.rstrip("/"))]
        # By this it shows when another object writes something else there.
        sign = {"checksum": result["checksum"]} if made == "file" and isinstance(result.get("checksum"), str) else {}
        is_sure = is_whole(path) and made != "perhaps"
        found += [
            thing(
                "directory" if made == "directory" else "file",
                things.real(name),
                REQUESTED if is_sure and at == 0 else SUSPECTED,
                "",
                **sign,
            )
            for at, name in enumerate(dict.fromkeys(names))
        ]
    return found


def accounts(module: Module, args: Arguments, become_user: object) -> list[Thing]:
    """Those that a task needs without making them."""
    if not module.is_builtin or module.is_for_windows or traits.is_reading(module) or traits.is_removal(module, args):
        return []
    user = args.get("user") if module.name == "ansible.builtin.cron" else args.get("owner")
    needed = [("user", user), ("user", become_user), ("group", args.get("group"))]
    names = sorted({(kind, name) for kind, name in needed if isinstance(name, str)})
    return [thing(kind, name, SUSPECTED) for kind, name in names if name not in ("", "root") and not name.isdigit()]


def absences(module: Module, args: Arguments) -> list[Thing]:
    """What a task wants gone, so that no other object's undo may bring it back."""
    if module.kind in traits.SERVICES and args.get("state") == "stopped":
        return [thing("unit", unit(name), GONE) for name in names_in(module, args)]
    path = traits.own_file(module, args, {}) or ""
    kind = "file" if module.kind == "file" else "line" if module.kind in EDITORS else None
    is_absence = kind and traits.is_removal(module, args) and path.startswith("/")
    return [thing(str(kind), things.written(path), GONE)] if is_absence else []


def is_whole(path: str | None) -> bool:
    return bool(path and path.startswith(("/", "~")) and not re.search(r"[*?\[$]", path))


def file_made(module: Module, args: Arguments, result: Arguments) -> str | None:
    if module.kind == "file":
        kinds = {"directory": "directory", "link": "file", "hard": "file", "touch": "file"}
        # Without a state it sets the mode or the owner of what is there.
        is_setting = any(args.get(key) is not None for key in ("mode", "owner", "group"))
        return kinds.get(str(args.get("state")), "perhaps" if is_setting else None)
    if module.kind in WHOLE_FILE_WRITERS:
        # The destination may be a directory that only receives the files.
        is_one = "content" in args or module.kind in ("template", "assemble") or result.get("state") == "file"
        return "file" if is_one and not str(result.get("dest") or args.get("dest")).endswith("/") else "perhaps"
    if module.kind in ("git", "pip"):
        return "directory" if module.kind == "git" else "perhaps"
    return "file" if traits.is_guarded(module, args) else None


def names_in(module: Module, args: Arguments) -> list[str]:
    keys = ("name", "pkg", "package", "service", "unit", *(["user"] if module.kind == "user" else []))
    return [name.strip() for key in keys for value in texts(args.get(key)) for name in value.split(",")]


def unit(name: str) -> str:
    return name if re.search(r"\.(service|socket|timer|path|mount)$", name) else f"{name}.service"


def named(module: Module, args: Arguments) -> Iterator[Thing]:
    for name in names_in(module, args):
        if module.kind in ("user", "group"):
            yield thing(module.kind, name, REQUESTED)
            for group in (it.strip() for value in texts(args.get("groups")) for it in value.split(",") if it.strip()):
                yield from (thing("user", name, SUSPECTED, group), thing("group", group, SUSPECTED))
        elif module.kind in traits.SERVICES and (args.get("state") == "started" or args.get("enabled")):
            yield thing("unit", unit(name), REQUESTED)
        elif module.kind == "pip" and (found := PACKAGE.match(name)):
            yield thing("package", wheels.normal(found[1]), SUSPECTED, site_of(args))
        elif module.kind in traits.PACKAGES and (found := PACKAGE.match(name)):
            yield thing("package", found[1], REQUESTED)


def site_of(args: Arguments) -> str:
    """Stands for the directory that pip installs into, as far as marks go."""
    return f"{str(args.get('virtualenv') or '/usr').rstrip('/')}/lib/python"


def lines_in(module: Module, args: Arguments) -> dict[str, int]:
    """The digests of the lines that a task is known by. A block's own lines may be in any other block too."""
    if module.kind == "blockinfile":
        marker = str(args.get("marker") or "# {mark} ANSIBLE MANAGED BLOCK")
        given = [marker.replace("{mark}", str(args.get("marker_begin") or "BEGIN"))]
    else:
        given = [text for key in ("line", "key") if module.kind == "lineinfile" for text in texts(args.get(key))]
    lines = [line for text in given for line in things.lines_of(text.encode(errors="replace"))]
    return dict.fromkeys(map(things.digest, lines[: things.LINES_LIMIT]), 0)
