"""The packages of dpkg and rpm."""

from __future__ import annotations

import json
import os
import re
import time
from typing import TYPE_CHECKING, Callable, NamedTuple

from finale_probe import tools
from finale_probe.brief import Brief
from finale_probe.things import ALTERED, BY_PRODUCT, GONE, REQUESTED, SUSPECTED, Thing, thing

if TYPE_CHECKING:
    from finale_probe.trace import Trace, Writes

DPKG, APT = "/var/lib/dpkg/status", "/var/lib/apt/extended_states"
RPM = ("/usr/lib/sysimage/rpm", "/var/lib/rpm")
NEEDS = ("Depends", "Pre-Depends", "Recommends")
# apt refuses to remove a package that has any of these.
VITAL = ("Essential", "Important", "Protected")
FIELD = re.compile(rf"^(Package|Status|Version|Provides|Auto-Installed|{'|'.join(NEEDS + VITAL)}): (.*)", re.MULTILINE)
FILE_LIST = re.compile(r"/var/lib/dpkg/info/([^:]+?)(:[\w-]+)?\.list(-new)?$")


class Package(NamedTuple):
    version: str
    provides: set[str]
    needs: set[str]


def paragraphs(text: bytes) -> list[dict[str, str]]:
    return [dict(FIELD.findall(paragraph)) for paragraph in text.decode(errors="replace").split("\n\n")]


def content(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""


def names(*relations: str) -> set[str]:
    return set(re.findall(r"(?:^|[,|])\s*([\w.+-]+)", ",".join(relations)))


def automatic(marks: bytes) -> set[str]:
    return {it.get("Package", "") for it in paragraphs(marks) if it.get("Auto-Installed") == "1"}


def of_dpkg(status: bytes) -> dict[str, Package]:
    return {
        it["Package"]: Package(
            it.get("Version", ""),
            names(it["Package"], it.get("Provides", "")),
            names(*(it.get(key, "") for key in NEEDS)),
        )
        for it in paragraphs(status)
        if "Package" in it and not it.get("Status", "").endswith(("not-installed", "config-files"))
    }


def rpm_database() -> list[tuple[str, int]]:
    """When each of its files last changed."""
    folder = next(filter(os.path.isdir, RPM), None)
    names = [name for name in os.listdir(folder) if name.startswith(("rpmdb", "Packages"))] if folder else []
    paths = (os.path.realpath(f"{folder}/{name}") for name in sorted(names) if not name.endswith("-shm"))
    return [(path, os.stat(path).st_mtime_ns) for path in paths]


def of_rpm(*names: str) -> dict[str, Package]:
    """All that are installed, or else these with their relations."""
    relations = "[%{PROVIDENAME} ]\t[%{REQUIRENAME} ][%{RECOMMENDNAME} ]" if names else "\t"
    form = f"%{{NAME}}\t%{{VERSION}}-%{{RELEASE}}\t{relations}\n"
    # Left to itself, Debian's rpm would make a database in the home.
    folder = next(filter(os.path.isdir, RPM))
    said = tools.ask(
        "rpm",
        f"--dbpath={folder}",
        "--query",
        "--nodigest",
        "--nosignature",
        "--queryformat",
        form,
        *(names or ["--all"]),
    )
    rows = (line.split("\t") for line in said.decode(errors="replace").splitlines())
    return {row[0]: Package(row[1], set(row[2].split()), set(row[3].split())) for row in rows if row[0] != "gpg-pubkey"}


class Before:
    def __init__(self) -> None:
        self.status, self.marks, self.began = content(DPKG), content(APT), time.time()
        self.rpm = of_rpm() if rpm_database() else {}
        self.rpm_database = rpm_database()

    def changes(self, brief: Brief, trace: Trace) -> list[Thing]:
        found, marks = [], content(APT)
        if marks != self.marks:
            # To name a package that came as a dependency has apt keep it.
            named = (automatic(self.marks) - automatic(marks)) & brief.words & of_dpkg(content(DPKG)).keys()
            found += [thing("package", name, ALTERED, "dpkg") for name in sorted(named)]
        if (status := content(DPKG)) != self.status:
            found += compare("dpkg", of_dpkg(self.status), of_dpkg(status), automatic(marks), brief, trace)
        if rpm_database() != self.rpm_database:
            after = of_rpm()
            after.update(of_rpm(*new) if (new := after.keys() - self.rpm.keys()) else {})
            # Where the task names what it has installed, the rest came along.
            along = new - brief.words if brief.role == "package" and new & brief.words else set()
            found += compare("rpm", self.rpm, after, along, brief, trace)
        # For an undo: what is of this time came with the package, and settings that outlived an earlier one did not.
        known = (
            {it.get("Package") for it in paragraphs(self.status) if "config-files" in it.get("Status", "")}
            if found
            else ()
        )
        during = [self.began - 1, time.time()]
        marked = automatic(marks) if found else set()
        signs = (
            {"during": during, "had_settings": it["name"] in known, "was_automatic": it["name"] in marked}
            for it in found
        )
        return [{**it, "sign": json.dumps(sign)} for it, sign in zip(found, signs)]


def compare(
    manager: str, old: dict[str, Package], new: dict[str, Package], automatic: set[str], brief: Brief, trace: Trace
) -> list[Thing]:
    found = [thing("package", name, GONE, manager) for name in old.keys() - new.keys()]
    added = new.keys() - old.keys()
    needed = {need for name in added for need in new[name].needs - new[name].provides}
    writes_for = database_writes(manager, trace)
    for name in sorted(name for name in new if name in added or old[name].version != new[name].version):
        is_ours = is_installed_by_us(name, writes_for(name), brief)
        if is_ours is False:
            continue
        if name not in added:
            standing = ALTERED if is_ours else SUSPECTED
        elif name in automatic or (name not in brief.words and new[name].provides & needed):
            standing = BY_PRODUCT
        else:
            standing = REQUESTED if is_ours else SUSPECTED
        found.append(thing("package", name, standing, manager))
    return found


def database_writes(manager: str, trace: Trace) -> Callable[[str], list[Writes]]:
    """By the name of a package, the writes that entered it in its manager's database."""
    if manager == "rpm":
        of_all = [trace.writes[path] for path, _ in rpm_database() if path in trace.writes]
        return lambda _: of_all
    by_name: dict[str, list[Writes]] = {}
    for path, writes in trace.writes.items():
        if found := FILE_LIST.match(path):
            by_name.setdefault(found[1], []).append(writes)
    return lambda name: by_name.get(name, [])


def is_installed_by_us(name: str, writes: list[Writes], brief: Brief) -> bool | None:
    """A task that waits for the lock sees another's packages come. None if there is no telling."""
    if writes and not any(it.roles for it in writes):
        return False
    return (bool(writes) and not any(it.is_contested for it in writes)) or name in brief.words or None
