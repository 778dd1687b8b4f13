"""Gives a fork the settings of its run, such as those of a repository's `ansible.cfg`.

Ansible copies some settings as it is imported. The warm process notes which code reads which, so a run that changes a
setting of which there is a copy that is not renewed here is known, and is cold. That holds for a new Ansible too.
"""

import ast
import contextlib
import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from ansible import constants
from ansible.constants import config

from finale_ansible import closed_paths

# By setting, the code that has read it, as "module:function".
Readers = dict[str, set[str]]

# The statements at the top of these modules are run again.
RERUN = ("executor.task_executor", "inventory.manager", "utils.color", "utils.display", "vars.manager")
# The attribute of a class that has a setting, or the field that has it as its default.
COPIES = {
    "playbook.base:Base": {
        "ANY_ERRORS_FATAL": "any_errors_fatal",
        "DEFAULT_NO_LOG": "no_log",
        "TASK_TIMEOUT": "timeout",
    },
    "playbook.play:Play": {"DEFAULT_STRATEGY": "strategy"},
    "playbook.task:Task": {"DEFAULT_POLL_INTERVAL": "poll"},
    "playbook.play_context:PlayContext": {
        "ANSIBLE_PIPELINING": "pipelining",
        "DEFAULT_BECOME_EXE": "become_exe",
        "DEFAULT_BECOME_FLAGS": "become_flags",
        "DEFAULT_EXECUTABLE": "executable",
        "DEFAULT_MODULE_COMPRESSION": "module_compression",
        "DEFAULT_PRIVATE_KEY_FILE": "private_key_file",
        "DEFAULT_TIMEOUT": "timeout",
    },
    "_internal._templating._jinja_common:_TemplateConfig": {
        "ALLOW_BROKEN_CONDITIONALS": "allow_broken_conditionals",
        "ALLOW_EMBEDDED_TEMPLATES": "allow_embedded_templates",
        "DEFAULT_JINJA2_EXTENSIONS": "jinja_extensions",
    },
}
# What was read of these is not kept, or never used by a playbook.
HARMLESS = {"ANSIBLE_COW_SELECTION", "DEVEL_WARNING", "DUPLICATE_YAML_DICT_KEY", "PAGER"}
PARSER, LOADERS = "cli.arguments.option_helpers:", "plugins.loader:<module>"


@contextlib.contextmanager
def noting_readers() -> Iterator[Readers]:
    readers: Readers = {}
    ask = config.get_config_value_and_origin

    def note(name: str) -> None:
        frame = sys._getframe(2)
        while frame.f_back and frame.f_globals["__name__"] == type(config).__module__:
            frame = frame.f_back
        readers.setdefault(name, set()).add(
            f"{frame.f_globals['__name__'].removeprefix('ansible.')}:{frame.f_code.co_name}"
        )

    class Noting(ModuleType):
        def __getattribute__(self, name: str) -> Any:
            note(name)
            return super().__getattribute__(name)

    def ask_noting(config: str, *args: Any, **kwargs: Any) -> Any:
        note(config)
        return ask(config, *args, **kwargs)

    constants.__class__, config.get_config_value_and_origin = Noting, ask_noting
    yield readers
    constants.__class__ = ModuleType
    del config.get_config_value_and_origin


def read_file(path: str | None) -> None:
    config._config_file, config._parsers = path, {}
    if hasattr(config._get_ini_config_value, "cache_clear"):
        config._get_ini_config_value.cache_clear()
    if path:
        config._parse_config_file()


def is_read_by_parser(names: list[str], readers: Readers) -> bool:
    return any(reader.startswith(PARSER) for name in names for reader in readers.get(name, ()))


def renew_copies(earlier: dict[str, Any], readers: Readers) -> list[str]:
    """Of the changed settings, given with their earlier values. Returns those for which that cannot be done."""
    frozen, modules = [], set()
    copies = [(name, reader) for name in earlier.keys() - HARMLESS for reader in readers.get(name, ())]
    for name, reader in copies:
        module, _, function = reader.partition(":")
        if module in RERUN and function == "<module>":
            modules.add(module)
        elif not (reader.startswith(PARSER) or renew_copy(name, reader, earlier[name])):
            frozen.append(name)
    for module in modules:
        rerun(sys.modules[f"ansible.{module}"])
    return frozen


def renew_copy(name: str, reader: str, earlier: Any) -> bool:
    value = getattr(constants, name)
    module, _, owner = reader.partition(":")
    if attribute := COPIES.get(reader, {}).get(name):
        its_class = getattr(sys.modules[f"ansible.{module}"], owner)
        if hasattr(field := vars(its_class)[attribute], "default"):
            field.default = value
        else:
            setattr(its_class, attribute, value)
    elif reader == LOADERS and earlier and isinstance(earlier, list) and isinstance(value, list):
        # The loaders of plugins hold these very lists.
        earlier[:] = value
        constants.set_constant(name, earlier)
    elif name == "ANSIBLE_NOCOWS" and value:
        sys.modules["ansible.utils.display"].Display().b_cowsay = None
    else:
        return False
    return True


def rerun(module: ModuleType) -> None:
    if module.__name__ == "ansible.utils.display":
        logging.root.handlers.clear()
        closed_paths.drop_log()
    tree = ast.parse(Path(str(module.__file__)).read_bytes())
    tree.body = [
        it for it in tree.body if not isinstance(it, ast.ClassDef | ast.FunctionDef | ast.Import | ast.ImportFrom)
    ]
    before = dict(vars(module))
    exec(compile(tree, str(module.__file__), "exec"), vars(module))
    changed = {name: it for name, it in before.items() if vars(module)[name] is not it}
    # Another module may have imported such a name.
    for names in [vars(it) for name, it in sys.modules.items() if name.startswith("ansible.")]:
        for name in changed.keys() & names.keys():
            if names[name] is changed[name]:
                names[name] = vars(module)[name]
