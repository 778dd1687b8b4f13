"""What dpkg and rpm know of a package, and how they remove one. Neither is let take any other along."""

from __future__ import annotations

import glob
import hashlib
import os
import re

from finale_probe import packages, tools
from finale_probe.undo.item import SparedError

INFO = "/var/lib/dpkg/info"
APT = ("apt-get", "--yes", "-oAPT::Get::AutomaticRemove=false", "-oDPkg::Lock::Timeout=120")


def info(name: str, ending: str) -> list[str]:
    return glob.glob(f"{INFO}/{name}.{ending}") + glob.glob(f"{INFO}/{name}:*.{ending}")


def text(name: str, ending: str) -> str:
    return "".join(os.fsdecode(packages.content(path)) for path in info(name, ending))


class Dpkg:
    def __init__(self) -> None:
        self.status = packages.content(packages.DPKG)
        self.installed = packages.of_dpkg(self.status)
        self.fields = {
            it["Package"]: it for it in packages.paragraphs(self.status) if it.get("Package") in self.installed
        }
        self.automatic = packages.automatic(packages.content(packages.APT))

    def paths(self, name: str) -> list[str]:
        return text(name, "list").splitlines()

    def is_wanted(self, name: str) -> bool:
        """To install a dependency by name marks it so."""
        return name not in self.automatic

    def is_vital(self, name: str) -> bool:
        return any(self.fields.get(name, {}).get(key) == "yes" for key in packages.VITAL)

    def needed(self, going: set[str], since: float) -> dict[str, str]:
        """Those that another package needs, each with one that does. One that came later is heard for less."""
        providers: dict[str, set[str]] = {}
        for name, package in self.installed.items():
            for provided in package.provides:
                providers.setdefault(provided, set()).add(name)
        found = {}
        for name in self.installed.keys() - going:
            is_newer = any(os.stat(path).st_mtime > since for path in info(name, "list"))
            keys = packages.NEEDS if is_newer else packages.NEEDS[:2]
            for choice in (choice for key in keys for choice in self.fields[name].get(key, "").split(",")):
                able = {it for option in packages.names(choice) for it in providers.get(option, ())}
                found.update(dict.fromkeys(able if able <= going else (), name))
        return found

    def taken_with(self, names: list[str]) -> list[str]:
        """All that a removal would take, or install in their place."""
        said = os.fsdecode(tools.ask(*APT, "--simulate", "remove", "--", *names, check=False))
        return re.findall(r"^(?:Remv|Purg|Inst) ([^\s:]+)", said, re.MULTILINE)

    def has_edited_settings(self, name: str) -> bool:
        shown = os.fsdecode(tools.ask("dpkg-query", "--show", "--showformat=${Conffiles}\\n", "--", name))
        settings = re.findall(r"^ (/.*) ([0-9a-f]{32})", shown, re.MULTILINE)
        return any(
            os.path.isfile(path) and hashlib.md5(packages.content(path)).hexdigest() != md5 for path, md5 in settings
        )

    def remove(self, names: list[str], purged: list[str]) -> None:
        if others := set(self.taken_with(names)).difference(names):
            raise SparedError(f"package:{min(others)} needs it")
        tools.act(*APT, "remove", "--", *names)
        if purged:
            tools.act("dpkg", "--purge", "--", *purged)


class Rpm:
    """It keeps edited settings by itself, and has no purge."""

    def __init__(self) -> None:
        self.rpm = ("rpm", f"--dbpath={next(filter(os.path.isdir, packages.RPM))}")

    def paths(self, name: str) -> list[str]:
        return os.fsdecode(tools.ask(*self.rpm, "--query", "--list", "--", name)).splitlines()

    def is_wanted(self, name: str) -> bool:
        return False

    def needed(self, going: set[str], since: float) -> dict[str, str]:
        said = os.fsdecode(tools.run((*self.rpm, "--erase", "--test", "--", *going), tools.SECONDS_TO_ANSWER).stderr)
        found = {}
        for need, name in re.findall(
            r"^\s+\(?(\S+).* is needed by \(installed\) (.+)-[^-]+-[^-]+$", said, re.MULTILINE
        ):
            providers = tools.ask(*self.rpm, "--query", "--queryformat=%{NAME}\\n", "--whatprovides", need, check=False)
            found.update(dict.fromkeys(going.intersection(os.fsdecode(providers).split()), name))
        return found

    def taken_with(self, names: list[str]) -> list[str]:
        return [*names, *self.needed(set(names), 0).values()]

    def remove(self, names: list[str], purged: list[str]) -> None:
        tools.act(*self.rpm, "--erase", "--", *names)
