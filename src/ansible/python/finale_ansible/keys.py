"""SSH keys that are credentials."""

import os
import subprocess
import sys
from pathlib import Path

from finale_ansible import supervisor

# ssh tries these in the user's folder, unless it is told of any key.
DEFAULT_NAMES = ("id_rsa", "id_ecdsa", "id_ed25519")


def unlock(key: str, passphrase: str) -> None:
    """Prints the key without its passphrase."""
    path = Path(os.environ[supervisor.SOCKETS_VARIABLE], "key")
    path.touch(mode=0o600)
    path.write_text(key)
    done = subprocess.run(
        ["ssh-keygen", "-q", "-p", "-N", "", "-f", path.name],
        cwd=path.parent,
        # So it reads its input, and no argument has the passphrase.
        env=os.environ | {"SSH_ASKPASS_REQUIRE": "never"},
        input=f"{passphrase}\n",
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(done.stderr.rpartition("Failed to load key key: ")[2])
    print(path.read_text().strip())


def offering(keys: list[str]) -> list[str]:
    """Options with which ssh tries these keys, and then those that it would have tried."""
    usual = [word for name in DEFAULT_NAMES for word in ("-o", f"IdentityFile=~/.ssh/{name}")]
    return [*(word for key in keys for word in ("-i", key)), *usual] if keys else []


def with_default_names(keys: list[str]) -> list[str]:
    return [key for key in keys if os.path.basename(key) in DEFAULT_NAMES]
