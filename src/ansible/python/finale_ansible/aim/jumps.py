"""The way to a host through jump hosts. ssh hands none of its options on to those, and a pod has no `~/.ssh` to help.

So each is offered the run's keys. Unless the user has set a check, its own key may be any: it relays what it can
neither read nor change, since the host behind it is checked, and it is given no password.
"""

import os
import re
import shlex
import subprocess
from dataclasses import dataclass

from finale_ansible import keys

SECONDS_TO_ANSWER = 60
# A config may send each host, the jump host too, through the jump host.
MOST_JUMPS = 8
UNCHECKED = ("StrictHostKeyChecking=accept-new", "PasswordAuthentication=no", "KbdInteractiveAuthentication=no")


def settings_of(command: list[str]) -> dict[str, str]:
    """What `ssh -G` makes of its options and its config files."""
    answer = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=SECONDS_TO_ANSWER
    )
    return dict(line.partition(" ")[::2] for line in answer.stdout.splitlines())


@dataclass(frozen=True)
class Way:
    # The ssh that is to reach the host, and its settings.
    command: list[str]
    settings: dict[str, str]
    offered_keys: list[str]
    is_strict: bool

    def proxy_command(self) -> str:
        """Empty if the way is direct, or not through ssh."""
        return self.to(self.settings, MOST_JUMPS)

    def to(self, settings: dict[str, str], jumps_left: int) -> str:
        if jumps := settings.get("proxyjump"):
            *earlier, last = jumps.split(",")
            words = [*self.config_file(), *(["-o", f"ProxyJump={','.join(earlier)}"] if earlier else [])]
            address = last if last.startswith("ssh://") else f"ssh://{last}"
            program, rest = shlex.quote(self.command[0]), f"{escaped(words)} -W '[%h]:%p' {escaped([address])}"
        else:
            program, _, rest = settings.get("proxycommand", "").removeprefix("exec ").partition(" ")
            if os.path.basename(program) != os.path.basename(self.command[0]):
                return ""
        values = {"%": "%", "h": settings["hostname"], "n": settings["hostname"], "p": settings["port"]}
        expanded = re.sub("%(.)", lambda token: values.get(token[1], settings["user"]), rest)
        jump = settings_of(["/bin/sh", "-c", f"exec {program} -G {expanded}"])
        # A server takes only so many tries, so a key of the user's choice is not put behind ours.
        has_key = os.path.exists(jump.get("identityfile", ""))
        words = [*keys.offering([] if has_key else self.offered_keys), *self.checks(jump)]
        if jumps_left and "proxyjump" in jump and not re.search(r"(^|\s)-J", rest):
            words += ["-o", f"ProxyCommand={self.to(jump, jumps_left - 1)}"]
        return f"{program} {escaped(words)} {rest}"

    def checks(self, jump: dict[str, str]) -> list[str]:
        if jump.get("stricthostkeychecking") != "ask":
            return []
        files = " ".join(f for it in (jump, self.settings) for f in it["userknownhostsfile"].split() if f != "none")
        is_strict = self.is_strict or self.settings["stricthostkeychecking"] == "true"
        # ssh adds a new key to the first file.
        options = [f"UserKnownHostsFile={os.devnull} {files}", *(() if is_strict else UNCHECKED)]
        return [word for option in options for word in ("-o", option)]

    def config_file(self) -> list[str]:
        """The one thing that ssh does hand on."""
        pairs = zip(self.command, self.command[1:], strict=False)
        files = [after if word == "-F" else word[2:] for word, after in pairs if word.startswith("-F")]
        return ["-F", files[-1]] if files else []


def escaped(words: list[str]) -> str:
    return shlex.join(words).replace("%", "%%")


def without_flag(command: list[bytes]) -> list[bytes]:
    """ssh refuses `-J` after a ProxyCommand."""
    return [
        word for before, word in zip([b"", *command], command, strict=False) if before != b"-J" and word[:2] != b"-J"
    ]
