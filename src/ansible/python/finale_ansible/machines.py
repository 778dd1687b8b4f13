"""Which machine a host has to be. Pure functions, without Ansible."""

from dataclasses import dataclass

from finale_ansible import traits

# The address of the provider's own machine, whichever pod that is.
LOCAL = "local://"
OWN_NAMES = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Machine:
    # As in `ssh://10.0.0.1:22`.
    address: str
    # The fingerprint of its host key, or else its machine id, or else its address.
    id: str
    # Its host key, as in a `known_hosts` file.
    key: str = ""

    def is_among(self, expected: "list[Machine] | None") -> bool:
        return expected is None or any(other.id in (self.id, self.address) for other in expected)


@dataclass(frozen=True)
class Aim:
    # What each host, or delegate, was when it was last reached.
    machines: dict[str, list[Machine]]
    # Hosts that the user vouches for, whatever machine they are now.
    accepted: list[str]
    is_deletion: bool
    # The inventory hosts that applies targeted, if they are all on record.
    applied_hosts: list[str] | None
    # Whether `machines` has all that applies reached.
    has_all_machines: bool
    # A secret of the object.
    salt: str | None

    def alias(self, host: str) -> str:
        """What the user can call a host whose name is a secret."""
        return f"host-{traits.digest(self.salt, host)[:10]}"

    def named(self, host: str, names: list[str]) -> str | None:
        """Which of the user's words stands for a host."""
        return next((name for name in (host, self.alias(host)) if name in names), None) if names else None

    def known(self, host: str, address: str) -> list[Machine]:
        """One host may be reached in several ways, such as a switch over SSH and over HTTP."""
        transport = address.partition(":")[0]
        return [machine for machine in self.machines.get(host, []) if machine.address.partition(":")[0] == transport]

    def expected(self, host: str, address: str, is_left_to_us: bool) -> list[Machine] | None:
        """The machines that may answer for a host at an address. None if any may.

        Host keys may be the user's to check, or to ignore. What a deletion removes is not.
        """
        known = self.known(host, address)
        if self.named(host, self.accepted):
            return None
        if not self.is_deletion:
            # A host that was given another address is meant to be whatever is there.
            return known if is_left_to_us and any(machine.address == address for machine in known) else None
        if known:
            return known
        if not self.has_all_machines:
            return None
        if host in self.machines:
            return []
        # The applies had tasks for it that needed no connection, as when they only create it.
        if address == LOCAL or host in (self.applied_hosts or ()):
            return None
        return [machine for machines in self.machines.values() for machine in machines]

    def may_move(self, host: str) -> bool:
        """Whether it could be told if another address leads to another machine, or the user vouches for it."""
        return host in self.machines or host in self.accepted

    def spared(self, inventory_hosts: set[str]) -> set[str]:
        """The hosts that a deletion leaves alone, since no play of an apply came to them."""
        if not self.is_deletion or self.applied_hosts is None:
            return set()
        return inventory_hosts.difference(self.applied_hosts, self.accepted, OWN_NAMES)
