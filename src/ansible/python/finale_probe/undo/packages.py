"""Packages of dpkg and rpm, with the daemons that they brought."""

from __future__ import annotations

from finale_probe import look, units
from finale_probe.undo import daemons, managers
from finale_probe.undo.item import Item, is_there, spare
from finale_probe.undo.managers import Dpkg, Rpm
from finale_probe.undo.uses import Uses


def undo(manager: Dpkg | Rpm, items: list[Item], brought: list[Item], restored: set[str]) -> None:
    """`brought` are the units and processes that came with them."""
    uses = Uses(items, {item.name: manager.paths(item.name) for item in items}, daemons.family(brought), restored)
    if not (going := choose(manager, items, uses)):
        return
    # A daemon may write its data only as it stops.
    daemons.stop_units(units.instances_of(units.named_by(path for name in going for path in uses.paths[name])))
    staying = {item.maker for item in items if item.stays and item.is_requested}
    daemons.undo([it for it in brought if it.kind == "process" and it.maker not in staying and is_there(it)])
    if isinstance(manager, Dpkg):
        keep_settings(manager, going, uses)
    manager.remove(list(going), [name for name, item in going.items() if not item.unpurged])
    look.forget()


def choose(manager: Dpkg | Rpm, items: list[Item], uses: Uses) -> dict[str, Item]:
    """Those that nothing else has come to need."""
    own_units = units.instances_of(units.named_by(uses.going))
    for item in items:
        needing = daemons.dependents([it for it in own_units if it in units.named_by(uses.paths[item.name])])
        if others := [unit for unit in needing if unit not in own_units]:
            spare(item, f"{others[0]} runs, and needs it")
        elif isinstance(manager, Dpkg) and manager.is_vital(item.name):
            spare(item, "the system counts it as essential")
        elif not item.is_requested and item.sign["was_automatic"] and manager.is_wanted(item.name):
            spare(item, "somebody has since installed it by name")
        elif why := uses.user_of(item):
            spare(item, why)
        elif path := uses.settings_added_to(item):
            # The settings of a daemon are often in a package of their own.
            daemon = manager.taken_with([item.name])
            for other in (it for it in items if it is item or (it.name in daemon and it.maker == item.maker)):
                spare(other, f"{path} configures it")
    going, earliest = {item.name: item for item in items if not item.stays}, min(uses.installs)[0]
    while going and (needed := manager.needed(set(going), earliest)):
        for name, needing_it in needed.items():
            spare(going.pop(name), f"package:{needing_it} needs it")
    return going


def keep_settings(manager: Dpkg, going: dict[str, Item], uses: Uses) -> None:
    """The scripts of one package may delete what another has, so none of them runs if any has something to lose."""
    scripts = {name: managers.text(name, "postrm") for name in going}
    edited = [name for name, item in going.items() if item.sign["had_settings"] or manager.has_edited_settings(name)]
    # Data comes before settings.
    at_risk = max(
        filter(None, (uses.at_risk(item, scripts[name]) for name, item in going.items())),
        key=lambda it: it[:5] != "/etc/",
        default="",
    )
    for name, item in going.items():
        if name in edited or (edited and scripts[name]):
            item.unpurged = f"the settings of package:{edited[0]} are not as it brought them"
        if at_risk and scripts[name]:
            item.unpurged = f"a purge might delete {at_risk}"
