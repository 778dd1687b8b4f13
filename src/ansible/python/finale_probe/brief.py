"""What the probe is told of a task, and what follows from that for a path."""

from __future__ import annotations

import os
import re
import time
from typing import Any

from finale_probe import mounts

CRONTABS = "/var/spool/cron/"
TEMPORARY = ("/tmp", "/var/tmp")
# What changes on any machine, whatever is done there.
NOISE = re.compile(
    r"/(run|var/(run|lock|log|cache|backups|mail|spool/mail))(/|$)"
    r"|/(var/lib|usr/lib/sysimage)/(apt|dpkg|ucf|dnf|libdnf5|yum|rpm|sudo|systemd|sss|selinux)(/|$)"
    r"|/etc/((passwd|group|g?shadow|sub[ug]id)(-|\.lock|\.\d+|\+)?|ld\.so\.cache|\.pwd\.lock|\.updated)$"
    r"|.*/(__pycache__|\.cache|\.git|\.ansible)(/|$)"
    # Kubernetes's client and kubernetes.core cache a cluster's kinds in the temporary folder.
    r"|.*/(os|k8s)rcp-[0-9a-f]+\.json$"
)
NO_FILES = re.compile(r"/(proc|sys|dev(?!/shm/))/")
OF_ANSIBLE = re.compile(
    r"/(\.ansible/tmp|\.ansible_async|ansible-(module)?tmp-[\d.-]+\w*|ansible_[\w.]+_payload_\w+)(/|$)"
)


def resolve(path: str) -> str:
    """The real path of a file, which may itself be a link."""
    folder, name = os.path.split(os.path.abspath(path))
    return os.path.join(os.path.realpath(folder), name)


def lineage(path: str) -> list[str]:
    """A path and the folders above it, but for the root."""
    paths = []
    while path.strip("/"):
        paths.append(path)
        path = path.rpartition("/")[0]
    return paths


class Brief:
    def __init__(self, fields: dict[str, Any]) -> None:
        # One of `command`, `editor`, `package`, `account` and `service`, or empty.
        self.role: str = fields["role"]
        self.words = set(fields["words"])
        self.directory = os.path.realpath(expand(fields["directory"] or "."))
        # Whether the task is meant to leave a file with some content, rather than to take lines out of it.
        self.sets_content: bool = fields["sets_content"]
        # Whether it writes a file whole, whatever that had.
        self.overwrites: bool = fields["overwrites"]
        # `restart` or `reload`, if that is what it does to a daemon.
        self.restart: str = fields["restart"]
        # A checkout or a virtualenv, which the task keeps up as a whole.
        self.tree = fields["tree"] and os.path.realpath(os.path.join(self.directory, expand(fields["tree"])))
        # The paths that the module itself has written so far, and those that a daemon or somebody else has.
        self.written: set[str] = set()
        self.foreign: set[str] = set()
        # The clock of files is a tick behind.
        self.began = time.time_ns() - 20_000_000
        # The real path of each that the arguments have. A command may mention one that would never answer.
        closed = mounts.foreign() - {"/"} if self.role == "command" else set()
        given = {path: os.path.normpath(os.path.join(self.directory, expand(path))) for path in fields["paths"]}
        self.resolved = {
            path: resolve(os.path.join(self.directory, expand(path)))
            for path, whole in given.items()
            if not NO_FILES.match(whole) and (path in fields["promised"] or closed.isdisjoint(lineage(whole)))
        }
        self.named = {*self.resolved.values(), *map(os.path.realpath, self.resolved.values())} - {"/", *TEMPORARY}
        # A command mentions logs and sockets too. What it promises to create is its work wherever it is.
        promised = {self.resolved[path] for path in fields["promised"] if path in self.resolved}
        self.wanted = promised if self.role == "command" else self.named
        # What it moves from there would not be seen to go.
        unseen = (path for path in self.named if "*" in path or (NOISE.match(path) and os.path.lexists(path)))
        self.may_move_unseen = "mv" in self.words and any(unseen)
        # Ansible's temporary folders on this host.
        self.ignored = {os.path.realpath(expand(path)) for path in fields["ignored"]} - {"/", *TEMPORARY}
        # Where the provider keeps the files of other objects.
        self.unscanned: list[str] = fields["unscanned"]

    def names(self, path: str) -> bool:
        is_here = path.startswith(f"{self.directory}/")
        is_a_crontab = path.startswith(CRONTABS) and "crontab" in self.words
        return path in self.named or is_a_crontab or (is_here and path[len(self.directory) + 1 :] in self.words)

    def has_written(self, path: str) -> bool:
        """For a new path. What was only moved there is older."""
        found = os.lstat(path)
        return (
            path not in self.foreign
            and (found.st_mtime_ns if self.may_move_unseen else found.st_ctime_ns) >= self.began
        )

    def is_noise(self, path: str, is_of_a_child: bool) -> bool:
        if NO_FILES.match(path):
            return True
        above = lineage(path)
        if path in self.wanted:
            return False
        if OF_ANSIBLE.search(path) or (path in self.ignored and not self.named.intersection(above)):
            return True
        if NOISE.match(path):
            return "/.git/" in path or "/__pycache__" in path or not self.wanted.intersection(above)
        is_temporary = is_of_a_child and any(folder in TEMPORARY for folder in above)
        return is_temporary and not self.names(path) and not self.named.intersection(above)


def expand(path: str) -> str:
    return os.path.expanduser(os.path.expandvars(path))
