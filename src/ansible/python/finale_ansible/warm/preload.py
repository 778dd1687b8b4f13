"""The work that every run would begin with, done once. It depends on nothing but Ansible's own files and settings."""

import fnmatch
import importlib
from pathlib import Path

import ansible
from ansible.template import Templar, trust_as_template
from ansible.utils.collection_loader import _collection_finder

from finale_ansible import playbook
from finale_ansible.footprint import payload
from finale_ansible.warm import plugins

# What a run imports only once it is under way.
MODULES = [
    "ansible.module_utils._internal._json._profiles._module_legacy_c2m",
    "ansible.module_utils._internal._json._profiles._module_legacy_m2c",
    "ansible.playbook.handler_task_include",
    "ansible.utils.ssh_functions",
    "multiprocessing.popen_fork",
    "multiprocessing.synchronize",
]


def everything() -> plugins.Shelf:
    for name in MODULES:
        importlib.import_module(name)
    shelf = plugins.Shelf()
    remember_parser()
    remember_routing()
    payload.loading()
    payload.loading(*payload.FOLDERS["resident"])
    # These fill the caches of `re` and Jinja. The template calls no plugin.
    shelf.module("inventory", "ini").InventoryModule()._compile_patterns()
    fnmatch.filter([], "*.py")
    Templar().template(trust_as_template("{{ 'a' if 1 == 2 else ['b'][0] }}"))
    return shelf


def remember_parser() -> None:
    command = playbook.Playbook(["ansible-playbook"])
    command.init_parser()
    command.parser.parse_args(["--inventory=hosts", "--", "playbook.yml"])
    playbook.Playbook.init_parser = lambda other: setattr(other, "parser", command.parser)


def forget_parser() -> None:
    """Its defaults are settings."""
    del playbook.Playbook.init_parser


def remember_routing() -> None:
    parse = _collection_finder._meta_yml_to_dict
    text = Path(ansible.__file__).with_name("config").joinpath("ansible_builtin_runtime.yml").read_bytes()
    routing = parse(text, "ansible.builtin")
    _collection_finder._meta_yml_to_dict = lambda asked, name: routing if asked == text else parse(asked, name)
