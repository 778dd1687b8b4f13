"""Users, groups and memberships. An account that owns anything stays, since its id would pass to the next one."""

from __future__ import annotations

import os
import pwd

from finale_probe import accounts, look, mounts, processes, tools
from finale_probe.undo.item import DeclinedError, Item, SparedError, is_there, trying

SECONDS_TO_SEARCH = 300
NO_SHELLS = ("nologin", "false")
MAILBOXES = ("/var/mail", "/var/spool/mail")


def leave_group(item: Item) -> None:
    with trying(item):
        tools.act("gpasswd", "--delete", item.name, item.part)


def undo(items: list[Item]) -> None:
    owners = Owners(items)
    for item in sorted(items, key=lambda item: item.kind == "group"):
        look.forget()
        with trying(item):
            if is_there(item):
                (remove_user if item.kind == "user" else remove_group)(item, owners)


class Owners:
    """Searches the host's own filesystems, once unless it finds something."""

    def __init__(self, items: list[Item]) -> None:
        self.tests = [self.test(item) for item in items]
        self.has_any: bool | None = None

    @staticmethod
    def test(item: Item) -> tuple[str, str]:
        return "-uid" if item.kind == "user" else "-gid", item.sign["id"]

    def has(self, item: Item) -> str:
        """One path that it owns, if there is any."""
        if self.has_any is None:
            self.has_any = bool(search(self.tests))
        return search([self.test(item)]) if self.has_any else ""


def search(tests: list[tuple[str, str]]) -> str:
    either = [word for test in tests for word in ("-o", *test)][1:]
    # `useradd` may have made an empty mailbox.
    no_mailbox = [word for folder in MAILBOXES for word in ("!", "(", "-path", f"{folder}/*", "-empty", ")")]
    command = ("find", *{"/", *mounts.own()}, "-xdev", "(", *either, ")", *no_mailbox, "-print", "-quit")
    ran = tools.run(command, SECONDS_TO_SEARCH)
    if not ran.stdout and any(b"No such file" not in line for line in ran.stderr.splitlines()):
        raise DeclinedError("not all files could be searched for those that it owns")
    return os.fsdecode(ran.stdout).rstrip("\n")


def remove_user(item: Item, owners: Owners) -> None:
    account = pwd.getpwnam(item.name)
    statuses = (processes.read(pid, "status") for pid in processes.running())
    if any(b"\nUid:\t%d\t" % account.pw_uid in status for status in statuses):
        raise DeclinedError("a process runs as it")
    # The home may be on a filesystem that is not searched.
    is_at_home = os.path.isdir(account.pw_dir) and os.stat(account.pw_dir).st_uid == account.pw_uid
    if owned := account.pw_dir if is_at_home else owners.has(item):
        if not item.is_requested or os.path.basename(account.pw_shell) in NO_SHELLS:
            raise SparedError(f"it owns {owned}")
        tools.act("usermod", "--lock", "--expiredate", "1", "--", item.name)
        raise SparedError(f"it owns {owned}, and is locked")
    # `userdel` takes the user's own group along.
    own_group = accounts.read().groups.get(item.name)
    if own_group == str(account.pw_gid) and (owned := search([("-gid", own_group)])):
        raise SparedError(f"its group owns {owned}")
    tools.act("userdel", "--", item.name)
    for mailbox in (f"{folder}/{item.name}" for folder in MAILBOXES):
        if os.path.isfile(mailbox) and (found := os.lstat(mailbox)).st_uid == account.pw_uid and not found.st_size:
            os.unlink(mailbox)


def remove_group(item: Item, owners: Owners) -> None:
    members = [user for user, group in accounts.read().members if group == item.name]
    members += [row[0] for row in accounts.rows("/etc/passwd") if row[3] == item.sign["id"]]
    if members:
        raise SparedError(f"user:{members[0]} is in it")
    if owned := owners.has(item):
        raise SparedError(f"it owns {owned}")
    tools.act("groupdel", "--", item.name)
