"""Which sources Ansible reads, with which plugin, and why it cannot."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Mapping
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager
from ansible.plugins.loader import inventory_loader

from finale_ansible import internals
from finale_ansible.hooks import wrap
from finale_ansible.request import Inventory, Request

Call = Callable[..., Any]
# A list of hosts that has none.
EMPTY = ","
# Ansible's own variables. They say where the inventory is.
OF_THE_FILE = ("inventory_file", "inventory_dir")
NAMES_A_PLUGIN = re.compile(rb"""\bplugin["']?\s*:""")
STRUCTURED = re.compile(r"\s*(\{|---|\S+:\s)")
# How Ansible's versions say where, around the cause; and the rest of a cause from where it may quote the file.
PLACES = re.compile(r"^Failed to parse inventory\.?:?|^/\S+:\d+:| \([^()]*\)$|The error appears to be in.*", re.DOTALL)
QUOTATION = re.compile(r"""(,? got)?\s*[:'"\[(<{].*""")


def paths(inventories: list[Inventory]) -> list[str]:
    if inventories:
        return [inventory.path for inventory in inventories]
    configured, origin = constants.config.get_config_value_and_origin("DEFAULT_HOST_LIST")
    # A repository may name one that each user makes, and have plays that need none.
    there = [source for source in configured if origin != "default" and ("," in source or os.path.exists(source))]
    return there or [EMPTY]


def is_blank(source: str) -> bool:
    """No plugin takes a file whose hosts are all commented out, and a config may enable none that takes a list."""
    with contextlib.suppress(OSError), open(source, encoding="utf-8-sig", errors="replace") as file:
        return not is_script(source) and all(line.partition("#")[0].strip() in ("", "---", "...") for line in file)
    return source == EMPTY


def plugin_of(loader: Any, source: str) -> str | None:
    """The plugin that a file configures, if it does."""
    with contextlib.suppress(AnsibleError):
        if os.path.isfile(source) and NAMES_A_PLUGIN.search(loader._get_file_contents(source)[0]):
            content = loader.load_from_file(source, cache="none")
            name = content.get("plugin") if isinstance(content, Mapping) else None
            return name if isinstance(name, str) else None
    return None


def is_script(source: str) -> bool:
    if not (os.path.isfile(source) and os.access(source, os.X_OK)):
        return False
    with open(source, "rb") as file:
        return file.read(4).startswith((b"#!", b"\x7fELF"))


def is_dynamic(loader: Any, source: str) -> bool:
    return is_script(source) or plugin_of(loader, source) is not None


def install(request: Request) -> None:
    written = {it.path: it for it in [*request.inventories, *(request.live_inventories or ())] if it.parts}

    def parse_source(parse: Call, manager: Any, source: str, *args: Any, **kwargs: Any) -> Any:
        if is_blank(source):
            return True
        if os.path.isdir(source):
            return parse(manager, source, *args, **kwargs)
        reading = Reading(source, written.get(source), request.repository, manager._loader)
        manager._fetch_inventory_plugins = functools.partial(reading.plugins, manager)
        try:
            return parse(manager, source, *args, **kwargs)
        except AnsibleError:
            problem = reading.problem()
        finally:
            del manager._fetch_inventory_plugins
        # Out here it has no cause, which Ansible would print.
        raise AnsibleError(problem)

    wrap(InventoryManager, "parse_source", parse_source)


class Reading:
    """One source, on its way through the plugins. Ansible only warns of what each has found wrong."""

    def __init__(self, source: str, written: Inventory | None, repository: str | None, loader: Any) -> None:
        self.source, self.parts, self.loader = source, written.parts if written else [], loader
        self.name = os.path.relpath(source, repository) if repository and source.startswith(repository) else source
        self.is_secret = any(field != "inventoryInline" for field, _ in self.parts)
        # By plugin: what it has said, and of which line if it knows.
        self.complaints: dict[str, tuple[str, int]] = {}
        self.last_ini_line = 0

    def plugins(self, manager: Any) -> list[Any]:
        plugins: list[Any] = InventoryManager._fetch_inventory_plugins(manager)
        if self.parts and (name := plugin_of(self.loader, self.source)):
            if (plugin := inventory_loader.get(name)) is None:
                self.complaints["auto"] = (f"there is no plugin {name}; add its collection to the requirements", 0)
                raise AnsibleError(name)
            # Each insists on a file name of its own, and this one is ours.
            plugin.verify_file = lambda _: True
            plugins = [plugin]
        for plugin in plugins:
            wrap(plugin, "parse", functools.partial(self.parse, plugin._load_name.rpartition(".")[2]))
            if hasattr(plugin, "_parse_host_definition"):
                wrap(plugin, "_parse", functools.partial(self.parse_ini, plugin))
        return plugins

    def parse(self, plugin: str, parse: Call, *args: Any, **kwargs: Any) -> Any:
        try:
            return parse(*args, **kwargs)
        except Exception as error:
            said = internals.explain(error)
            line = self.last_ini_line if plugin == "ini" else internals.line_and_column(error)[0]
            cause = " ".join(PLACES.sub("", said).split())
            may_quote = self.is_secret and plugin in ("ini", "yaml", "toml", "auto") and "vault secrets" not in said
            self.complaints[plugin] = (QUOTATION.sub("", cause) if may_quote else cause, line)
            if not may_quote:
                raise
        raise AnsibleError(self.complaints[plugin][0])

    def parse_ini(self, plugin: Any, parse: Call, *args: Any) -> Any:
        try:
            return parse(*args)
        finally:
            self.last_ini_line = plugin.lineno if hasattr(plugin, "lineno") else plugin._origin.line_num

    def problem(self) -> str:
        """In the words of the plugin that the source was most likely written for."""
        if not self.complaints:
            cause = "no inventory plugin takes it" if os.path.exists(self.source) else "there is no such file"
            return f"the inventory {self.name} cannot be read: {cause}; name others in spec.forProvider.inventoryPaths"
        cause, line = self.complaints.get(self.likely_plugin()) or next(iter(self.complaints.values()))
        parts = [part for part in self.parts if part[1] < line] or self.parts[:1]
        name, before = parts[-1] if parts else (f"the inventory {self.name}", 0)
        return f"{name} does not parse" + (f" at line {line - before}" if line else "") + f": {cause}"

    def likely_plugin(self) -> str:
        if is_dynamic(self.loader, self.source):
            return "script" if is_script(self.source) else "auto"
        if self.source.endswith((".yml", ".yaml", ".json", ".toml")):
            return "toml" if self.source.endswith(".toml") else "yaml"
        with open(self.source, errors="replace") as file:
            first = next((line for line in file if line.strip() and line.lstrip()[0] not in "#;"), "")
        return "yaml" if STRUCTURED.match(first) else "ini"
