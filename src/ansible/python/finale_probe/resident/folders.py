"""Each module has a folder for its payload and its files, which goes however the module ends."""

from __future__ import annotations

import binascii
import os
import pwd
import re
import shutil
import string
import time

DEFAULT = "~/.ansible/tmp"
# Its path is put into quoted text.
PLAIN = re.compile(r"/[\w/.@+-]*", re.ASCII)


def choose(login: str, remote_tmp: str | None, system_tmpdirs: list[str]) -> str:
    """Ansible's default is not made, since it would stay."""
    user = pwd.getpwnam(login)
    variables = {**os.environ, "HOME": user.pw_dir, "USER": login, "LOGNAME": login}
    own = string.Template(re.sub("^~(?=/|$)", "${HOME}", remote_tmp or "")).safe_substitute(variables)
    own = os.path.expanduser(own)
    if remote_tmp not in (None, DEFAULT):
        make_as(user, own)
        return own
    usable = filter(is_usable, [own, *system_tmpdirs])
    return min(usable, key=lambda place: bool(os.statvfs(place).f_flag & getattr(os, "ST_NOEXEC", 0)))


def make_as(user: pwd.struct_passwd, place: str) -> None:
    """The login has to be able to use it too."""
    if not PLAIN.fullmatch(place):
        raise ValueError(place)
    if os.path.isdir(place):
        return
    usual = os.getegid(), os.geteuid()
    try:
        os.setegid(user.pw_gid if usual[1] == 0 else usual[0])
        os.seteuid(user.pw_uid)
        os.makedirs(place, 0o700, exist_ok=True)
    finally:
        os.seteuid(usual[1])
        os.setegid(usual[0])


def make(place: str, files: dict[str, str]) -> str:
    folder = os.path.join(place, f"ansible-tmp-{time.time()}-{int.from_bytes(os.urandom(8), 'big')}")
    os.mkdir(folder, 0o700)
    try:
        for name, content in files.items():
            with open(os.path.join(folder, name), "xb") as file:
                file.write(binascii.a2b_base64(content))
                os.fchmod(file.fileno(), 0o744)
    except BaseException:
        remove(folder)
        raise
    return folder


def is_usable(place: str) -> bool:
    return bool(PLAIN.fullmatch(place)) and os.path.isdir(place) and os.access(place, os.W_OK | os.X_OK)


def remove(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
