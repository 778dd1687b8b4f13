"""What a task of a teardown would take away, in the words of marks: the twin of `marks.rs`. Pure functions."""

import base64
import hashlib
import re
import shlex
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from finale_ansible import traits
from finale_ansible.footprint import calls, claims
from finale_ansible.footprint.briefs import EDITORS, OTHER_EDITORS, WHOLE_FILE_WRITERS, WORD, texts
from finale_ansible.modules import OTHER, Module
from finale_ansible.traits import Arguments
from finale_probe import things, wheels

# Stands for whatever a command does that its words do not show.
ANY_COMMAND = "commands"
SCRATCH = ("/tmp/", "/var/tmp/", "/run/", "/dev/shm/")
PATH_REMOVERS = {"rm", "unlink", "shred", "truncate", "mv", "-delete"}
PACKAGE_MANAGERS = {"apt", "apt-get", "aptitude", "dpkg", "dnf", "yum", "rpm", "zypper"}
UNINSTALLING = {
    "remove",
    "purge",
    "autoremove",
    "autopurge",
    "erase",
    "--remove",
    "--purge",
    "--erase",
    "-r",
    "-P",
    "-e",
}
BY_NAME = {"userdel": "user", "deluser": "user", "groupdel": "group", "delgroup": "group"}
BY_NAME |= {"pkill": "process", "killall": "process"}
REMOVING_THE_HOME = {"-r", "-rf", "-fr", "--remove", "--remove-home", "--remove-all-files"}
HARMLESS = {"cd", "echo", "printf", "set", "test", "[", "true", "exit", "fi", "done", "for", "sleep", "ls", "cat"}
SHELL_WORDS = {"sudo", "if", "then", "else", "do", "!", "{", "}"}


def mark(words: str) -> str:
    return base64.b64encode(hashlib.sha256(words.encode(errors="replace")).digest()[:6]).decode()


@dataclass
class Removal:
    named: list[str] = field(default_factory=list)
    # For the rest only its host can tell: the twins of what `foresee.py` is asked.
    paths: list[tuple[str, str]] = field(default_factory=list)
    has_wildcards: bool = False
    lines: list[tuple[str, str]] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    # The file that it writes whole, if that is all it does.
    written: str = ""
    # The file whose lines it edits.
    edited: str = ""

    def add_tree(self, path: str) -> None:
        self.paths += [("path", path), ("within", path)]

    def add_packages(self, names: list[str]) -> None:
        self.packages += [found[1] for found in map(claims.PACKAGE.match, names) if found]
        self.named += [f"package:{name}" for name in self.packages]
        self.packages += [name for name in names if "*" in name]

    def as_written(self) -> list[str]:
        return [*self.named, *(f"{kind}:{things.written(str(PurePosixPath(path)))}" for kind, path in self.paths)]

    def as_content(self) -> str:
        """What another object claims if it writes the edited file whole."""
        return f"content:{things.written(str(PurePosixPath(self.edited)))}"


def is_input(path: str, is_applied: bool) -> bool:
    """Whether a file that a teardown writes is for its own later tasks, and does not restore anything."""
    return bool(path) and (is_applied or path.startswith(SCRATCH))


def of(module: Module, args: Arguments, is_quiet: bool, script: str, user: str) -> Removal:
    removal, kind, path = Removal(), module.kind, traits.own_file(module, args, {})
    if module.is_for_windows or traits.is_reading(module) or traits.is_chore(module, args):
        return removal
    names, is_removal = claims.names_in(module, args), traits.is_removal(module, args)
    if kind in traits.COMMANDS | {"uri"}:
        is_understood = of_a_command(removal, args, script) and kind != "uri"
        removal.named += [] if is_quiet or is_understood else [ANY_COMMAND]
    elif kind in EDITORS or module.name in OTHER_EDITORS:
        removal.named.append(f"line:{claims.part(module, args, user)}")
        exact = [f"^{re.escape(it)}$" for it in texts(args.get("line")) if is_removal]
        patterns = [*texts(args.get("regexp")), *map(re.escape, texts(args.get("search_string"))), *exact]
        removal.lines += [(path, pattern) for pattern in patterns if path]
        removal.edited = path or ""
    elif (
        path
        and not path.endswith("/")
        and (kind in WHOLE_FILE_WRITERS or (kind == "file" and args.get("state") == "link"))
    ):
        removal.paths += [("path", path), ("lines", path)]
        removal.written = path
    elif kind in traits.SERVICES and (args.get("state") == "stopped" or args.get("masked") or is_disabling(args)):
        removal.named += [f"unit:{claims.unit(name)}" for name in names]
    elif not is_removal:
        pass
    elif kind == "file" and path:
        removal.add_tree(path)
    elif kind == "pip":
        site = claims.site_of(args).removesuffix("/lib/python")
        removal.named += [f"pip:{site}:{wheels.normal(it[1])}" for it in map(claims.PACKAGE.match, names) if it]
    elif kind in traits.PACKAGES:
        removal.add_packages(names)
    elif kind in ("user", "group"):
        removal.named += [f"{kind}:{name}" for name in names]
        for name in names if kind == "user" and not traits.is_false(args.get("remove", False)) else ():
            removal.add_tree(f"~{name}")
    elif kind == OTHER:
        removal.named.append(f"call:{things.written(calls.name_of(module, args))}")
        removal.named.append(f"line:{claims.part(module, args, user)}")
    return removal


def is_disabling(args: Arguments) -> bool:
    return args.get("enabled") is not None and traits.is_false(args["enabled"])


def of_a_command(removal: Removal, args: Arguments, script: str) -> bool:
    """Tells whether its words show all that it does."""
    removal.has_wildcards = True
    directory = next(texts(args.get("chdir")), "")
    removal.paths += [("path", str(PurePosixPath(directory, it))) for it in texts(args.get("removes"))]
    lines = [script or it for key in ("_raw_params", "cmd", "command") for it in texts(args.get(key))]
    parts = (part for line in lines for part in re.split(r"[;|&\n]", line.replace("\\\n", " ")))
    is_understood = True
    for words in (*map(words_of, parts), list(texts(args.get("argv")))):
        if words := [word for word in words if word not in SHELL_WORDS]:
            directory = str(PurePosixPath(directory, words[-1])) if words[0] == "cd" else directory
            is_understood &= of_words(removal, words, directory) or words[0] in HARMLESS
    return is_understood


def words_of(command: str) -> list[str]:
    try:
        words = shlex.split(command, comments=True)
    except ValueError:
        return WORD.findall(command)
    return [it for word in words for it in (word.split() if "-c" in words else [word])]


def of_words(removal: Removal, words: list[str], directory: str) -> bool:
    """One simple command. Tells whether it is a removal of a known form."""
    tools = {word.rpartition("/")[2] for word in words}
    operands = [word for word in words[1:] if not word.startswith(("-", ">", "2>")) and word not in PATH_REMOVERS]
    given = [word for word in operands if directory or word.startswith(("/", "~", "$HOME"))]
    paths = [word if word.startswith(("~", "$")) else str(PurePosixPath(directory, word)) for word in given]
    if tools & PATH_REMOVERS:
        removal.paths += [("path", path) for path in paths]
        removal.paths += [("within", path) for path in (paths[:-1] if "mv" in tools else paths)]
    elif "rmdir" in tools:
        removal.paths += [("path", path) for path in paths]
    elif "sed" in tools:
        removal.paths += [("edited", path) for path in paths if any(word.startswith(("-i", "--in")) for word in words)]
    elif tools & PACKAGE_MANAGERS and tools & UNINSTALLING:
        removal.add_packages([word for word in operands if word not in UNINSTALLING | PACKAGE_MANAGERS])
    elif tools & {"systemctl", "service"} and tools & {"stop", "disable", "mask"}:
        removal.named += [f"unit:{claims.unit(word)}" for word in operands]
    elif kinds := [BY_NAME[tool] for tool in tools & BY_NAME.keys()]:
        removal.named += [f"{kinds[0]}:{word.rpartition('/')[2]}" for word in operands]
        for name in operands if kinds[0] == "user" and REMOVING_THE_HOME.intersection(words) else ():
            removal.add_tree(f"~{name}")
    else:
        return False
    return not any("$" in word for word in operands)
