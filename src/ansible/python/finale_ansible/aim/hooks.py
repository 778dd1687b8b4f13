"""Puts a guard on each connection."""

import functools
import os
from collections.abc import Callable
from typing import Any

from ansible import constants
from ansible.cli import CLI
from ansible.errors import AnsibleError
from ansible.executor.playbook_executor import PlaybookExecutor
from ansible.executor.task_executor import TaskExecutor
from ansible.inventory.manager import InventoryManager
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import connection_loader

from finale_ansible import connections, keys, traits
from finale_ansible.aim.host_keys import SshLink
from finale_ansible.aim.links import Guard, Link, LocalLink, PlainLink, runs_modules_here
from finale_ansible.aim.routes import Routes, Variables
from finale_ansible.aim.scope import Scope
from finale_ansible.hooks import wrap
from finale_ansible.inventory import sources
from finale_ansible.machines import OWN_NAMES
from finale_ansible.request import Request

Call = Callable[..., Any]


def install(request: Request) -> None:
    guards = Guards(request)
    wrap(CLI, "get_host_list", guards.read_inventory)
    wrap(connection_loader, "get_with_context", load_connection)
    wrap(TaskExecutor, "_set_connection_options", guards.set_options)
    wrap(ActionBase, "_low_level_execute_command", run_command)
    if request.aim.is_deletion:
        wrap(InventoryManager, "get_hosts", guards.scope.get_hosts)
        wrap(PlaybookExecutor, "_get_serialized_batches", guards.scope.begin_play)
        wrap(TaskExecutor, "_get_action_handler_with_module_context", guards.scope.prepare_action)


def load_connection(load: Call, *args: Any, **kwargs: Any) -> Any:
    """Nobody is there to accept a new host key. For ssh, no default at all tells whether the user has chosen."""
    loaded = load(*args, **kwargs)
    if (connection := loaded.object) is not None and not kwargs.get("class_only"):
        options = connections.definitions(connection)
        if "host_key_checking" in options:
            options["host_key_checking"]["default"] = None if connections.is_ssh(connection) else False
    return loaded


def run_command(run: Call, action: Any, *args: Any, **kwargs: Any) -> Any:
    guard = getattr(action._connection, "finale_guard", None)
    command = functools.partial(run, action, *args, **kwargs)
    return guard.run_command(command) if guard else command()


class Guards:
    def __init__(self, request: Request) -> None:
        self.request, self.scope, self.routes = request, Scope(request), Routes()
        self.inventory_hosts: set[str] = set()

    def read_inventory(self, get_host_list: Call, inventory: Any, *args: Any, **kwargs: Any) -> Any:
        hosts = get_host_list(inventory, *args, **kwargs)
        self.inventory_hosts = set(inventory.hosts)
        self.scope.narrow(inventory)
        if self.request.live_inventories is not None:
            self.routes.compare(inventory, sources.paths(self.request.live_inventories))
        return hosts

    def set_options(self, set_plainly: Call, executor: Any, variables: Variables, templar: Any) -> Any:
        host = str(executor._task.delegate_to or executor._host.name)
        if self.scope.skips(host):
            return set_plainly(executor, variables, templar)

        def take(route: Variables) -> tuple[Any, Guard | None]:
            templar.available_variables, before = route, templar.available_variables
            try:
                return set_plainly(executor, route, templar), self.guard(host, executor._connection)
            finally:
                templar.available_variables = before

        aim = self.request.aim
        routes, live = self.routes.to(host, variables)
        if live is not None and aim.may_move(host):
            # What the user accepts is the machine at the live address, which is the one that a block has named.
            routes = [live] if host in aim.accepted else [*routes, live]
        route = routes[choose(host, executor._connection, routes, take)] if routes[1:] else routes[0]
        names, guard = take(route)
        if guard and runs_modules_here(guard.connection):
            guard.check(has_answered=True)
        # It runs rsync here, which opens a connection of its own, to the address in the inventory.
        if guard and connections.is_ssh(guard.connection) and executor._task.action.endswith("synchronize"):
            if route is live:
                raise AnsibleError(f"synchronize cannot follow {host} to a new address; set that in teardown.vars")
            guard.run_command(guard.knock)
        self.lend_key(executor)
        return names

    def lend_key(self, executor: Any) -> None:
        """To a task that starts its own ssh. That looks for keys in the home of the account, and not in $HOME."""
        usual = keys.with_default_names(self.request.ssh_keys)
        if usual and not constants.DEFAULT_PRIVATE_KEY_FILE:
            if executor._task.action.endswith("synchronize"):
                executor._play_context.private_key_file = executor._play_context.private_key_file or usual[0]
            elif executor._connection.transport == "local":
                os.environ["ANSIBLE_PRIVATE_KEY_FILE"] = usual[0]

    def guard(self, host: str, connection: Any) -> Guard | None:
        aim = self.request.aim
        link: Link
        if connection.transport == "local":
            if host in OWN_NAMES:
                vars(connection).pop("finale_guard", None)
                return None
            link = LocalLink(aim, host)
        elif connections.is_ssh(connection):
            build = vars(connection).setdefault("finale_unguarded_build", connection._build_command)
            link = ssh = SshLink(aim, host, connection, build, self.request.ssh_keys)
            connection._build_command = functools.partial(ssh.build_command, build)
        else:
            link = PlainLink(aim, host, connection)
        guard = connection.finale_guard = Guard(aim, host, host in self.inventory_hosts, connection, link)
        return guard


def choose(
    host: str, connection: Any, routes: list[Variables], take: Callable[[Variables], tuple[Any, Guard | None]]
) -> int:
    """The first route that leads to the expected machine, or else the last, for the whole run."""
    kept = connections.folder() / f"route-{traits.digest(host, connection.transport, len(routes))}"
    if not kept.exists():
        guards = ((at, take(route)[1]) for at, route in enumerate(routes[:-1]))
        found = next((at for at, guard in guards if guard is None or guard.leads_there()), len(routes) - 1)
        connections.share(kept, str(found))
    return int(kept.read_text())
