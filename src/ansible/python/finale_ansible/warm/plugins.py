"""Ansible's own plugins, imported and with their options parsed, but set aside until a run has found one.

Ansible knows a loaded plugin by its name, so it would take a preloaded one for the content's own of that name. Here
they are known by their path, and each run searches its own content first, as a cold one does.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.plugins import loader as loaders

from finale_ansible import hooks, playbook

# Every run loads all the plugins of these kinds.
WHOLE_KINDS = ["become", "callback", "connection", "filter", "shell", "test"]
COMMON_PLUGINS = {
    "action": "assert command copy debug gather_facts normal set_fact set_stats shell template uri",
    "cache": "memory",
    "inventory": "auto host_list ini script toml yaml",
    "lookup": "env file pipe template",
    "strategy": "linear",
    "vars": "host_group_vars",
}


@dataclass(frozen=True)
class Plugin:
    kind: str
    module: Any
    options: Any


class Shelf:
    def __init__(self) -> None:
        imported = set(sys.modules)
        self.plugins = {str(path): load(path, is_builtin=True) for path in builtin_paths()}
        self.plugins |= {str(path): load(path, is_builtin=False) for path in playbook.PLUGINS.resolve().glob("*/*.py")}
        for name in {plugin.module.__name__ for plugin in self.plugins.values()} - imported:
            del sys.modules[name]
        loaders.fragment_loader._clear_caches()
        hooks.wrap(loaders.PluginLoader, "_load_module_source", self.load_module)
        hooks.wrap(loaders.PluginLoader, "_load_config_defs", self.load_options)

    def module(self, kind: str, name: str) -> Any:
        return self.plugins[str(Path(loaders.__file__).with_name(kind) / f"{name}.py")].module

    def load_module(self, execute: Callable[..., Any], loader: Any, *, python_module_name: str, path: str) -> Any:
        if (plugin := self.plugins.get(path)) and plugin.module.__name__ == python_module_name:
            sys.modules.setdefault(python_module_name, plugin.module)
        return execute(loader, python_module_name=python_module_name, path=path)

    def load_options(self, parse: Callable[..., None], loader: Any, name: str, module: Any, path: str) -> None:
        plugin = self.plugins.get(path)
        # The content's own documentation fragments may add options.
        if not plugin or module.__file__ != path or loaders.fragment_loader._extra_dirs:
            parse(loader, name, module, path)
        elif plugin.options is not None and not constants.config.has_configuration_definition(plugin.kind, name):
            constants.config.initialize_plugin_configuration_definitions(plugin.kind, name, plugin.options)


def builtin_paths() -> Iterator[Path]:
    for kind in [*WHOLE_KINDS, *COMMON_PLUGINS]:
        for path in Path(loaders.__file__).with_name(kind).glob("[!_]*.py"):
            if kind in WHOLE_KINDS or path.stem in COMMON_PLUGINS[kind].split():
                yield path


def load(path: Path, is_builtin: bool) -> Plugin:
    kind, name = path.parent.name, path.stem
    loader = getattr(loaders, f"{kind}_loader")
    found = loaders.PluginLoadContext(loader.type, loader.package)
    found.resolve_legacy(name, {name: loaders.PluginPathContext(str(path), internal=is_builtin)})
    module = loader._load_module_source(python_module_name=found._python_module_name, path=str(path))
    loader._load_config_defs(name, module, str(path))
    return Plugin(kind, module, constants.config._plugins.get(kind, {}).pop(name, None))
