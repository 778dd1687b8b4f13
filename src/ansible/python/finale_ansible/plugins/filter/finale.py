"""The state variables pass through this filter, which tells the provider that a playbook has read one."""

from collections.abc import Callable

from finale_ansible import events

_has_told = False


def finale_state(state: str) -> str:
    global _has_told
    if not _has_told:
        _has_told = True
        events.emit("state_read")
    return state


class FilterModule:
    def filters(self) -> dict[str, Callable[[str], str]]:
        return {"finale_state": finale_state}
