"""What a login, sudo and Python read as they start. Once any of it has changed, a new resident has to take over."""

from __future__ import annotations

import contextlib
import grp
import os
import pwd
import shutil
import site
import sys

OF_A_LOGIN = (
    "/etc/bash.bashrc /etc/bashrc /etc/default/locale /etc/environment /etc/locale.conf /etc/login.defs "
    "/etc/ld.so.preload /etc/nsswitch.conf /etc/pam.d /etc/security /etc/security/limits.d /etc/selinux/config "
    "/etc/profile.d /etc/zsh/zshenv ~/.bashrc ~/.bashrc.d ~/.pam_environment ~/.ssh/environment ~/.ssh/rc ~/.zshenv"
)
OF_SUDO = "/etc/sudo.conf /etc/sudoers /etc/sudoers.d /usr/local/etc/sudoers /usr/local/etc/sudoers.d"


class Login:
    def __init__(self, is_by_sudo: bool, has_password: bool) -> None:
        self.users = [pwd.getpwuid(os.getuid()).pw_name, *([os.environ["SUDO_USER"]] if is_by_sudo else [])]
        paths = [*OF_A_LOGIN.split(), *(OF_SUDO.split() if is_by_sudo else ()), *["/etc/shadow"] * has_password]
        paths = [os.path.expanduser(path.replace("~", f"~{self.users[-1]}")) for path in paths]
        for folder in list(paths):
            with contextlib.suppress(OSError):
                paths += [os.path.join(folder, name) for name in os.listdir(folder)]
        paths += [sys.executable, *sys.path, *site.getsitepackages(), site.getusersitepackages()]
        self.versions = {path: version(path) for path in paths}
        self.surroundings = self.read_surroundings()
        self.watch_libraries()

    def watch_libraries(self) -> None:
        with contextlib.suppress(OSError), open("/proc/self/maps", "rb") as mappings:
            for path in {os.fsdecode(line[line.index(b"/") : -1]) for line in mappings if b".so" in line}:
                self.versions.setdefault(path, version(path))

    def is_outdated(self) -> bool:
        return self.read_surroundings() != self.surroundings or any(
            version(path) != it for path, it in self.versions.items()
        )

    def read_surroundings(self) -> list[object]:
        """Other accounts come and go without harm. An interpreter may be named without its folder."""
        found: list[object] = [os.uname(), shutil.which(os.path.basename(sys.executable))]
        with contextlib.suppress(KeyError):
            for user in map(pwd.getpwnam, self.users):
                found += [user, os.getgrouplist(user.pw_name, user.pw_gid), grp.getgrgid(user.pw_gid).gr_name]
        return found


def version(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns
