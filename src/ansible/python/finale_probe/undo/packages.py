"""Packages of dpkg and rpm, with the daemons that they brought."""

from __future__ import annotations

from finale_probe import look, units
from finale_probe.undo import daemons, managers, uses
from finale_probe.undo.item import Item, is_there, spare
from finale_probe.undo.managers import Dpkg, Rpm


def undo(manager: Dpkg | Rpm, items: list[Item], brought: list[Item]) -> None:
    """`brought` are the units and processes that came with them."""
    paths = {item.name: manager.paths(item.name) for item in items}
    going = choose(manager, items, paths, daemons.family(brought))
    if not going:
        return
    # A daemon may write its data only as it stops.
    daemons.stop_units(units_of([path for name in going for path in paths[name]]))
    staying = {item.maker for item in items if item.stays and item.is_requested}
    daemons.undo([it for it in brought if it.kind == "process" and it.maker not in staying and is_there(it)])
    if isinstance(manager, Dpkg):
        keep_settings(manager, going, paths)
    manager.remove(list(going), [name for name, item in going.items() if not item.unpurged])
    look.forget()


def units_of(paths: list[str]) -> list[str]:
    own = [found[1] for found in map(units.FILE.match, paths) if found]
    return [name for name in units.listed() if any(units.is_instance(name, unit) for unit in own)]


def choose(manager: Dpkg | Rpm, items: list[Item], paths: dict[str, list[str]], pids: set[int]) -> dict[str, Item]:
    """Those that nothing else has come to need."""
    since = max(item.sign["during"][1] for item in items)
    signs, shared = uses.Uses(since, pids, paths), uses.shared_directories(paths)
    own_units = units_of([path for listed in paths.values() for path in listed])
    for item in items:
        needing = [it for it in daemons.dependents(units_of(paths[item.name])) if it not in own_units]
        if needing:
            spare(item, f"{needing[0]} runs, and needs it")
        elif not item.is_requested and item.sign["was_automatic"] and manager.is_wanted(item.name):
            spare(item, "somebody has since installed it by name")
        elif why := signs.of(item.name, shared):
            spare(item, why)
    going, earliest = {item.name: item for item in items if not item.stays}, min(it.sign["during"][0] for it in items)
    while going and (needed := manager.needed(set(going), earliest)):
        for name, other in needed.items():
            spare(going.pop(name), f"package:{other} needs it")
    return going


def keep_settings(manager: Dpkg, going: dict[str, Item], paths: dict[str, list[str]]) -> None:
    """The scripts of one package may delete what another has, so none of them runs if any has something to lose."""
    scripts = {name: managers.text(name, "postrm") for name in going}
    during = [pick(item.sign["during"][at] for item in going.values()) for at, pick in enumerate((min, max))]
    edited = [name for name, item in going.items() if item.sign["had_settings"] or manager.has_edited_settings(name)]
    data = next(filter(None, (uses.data_of(name, paths[name], scripts[name], during) for name in going)), None)
    for name, item in going.items():
        if name in edited or (edited and scripts[name]):
            item.unpurged = f"the settings of package:{edited[0]} are not as it brought them"
        if data and scripts[name]:
            item.unpurged = f"a purge might delete data, such as {data}"
