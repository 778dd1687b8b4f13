"""`ansible-playbook` in this process, with Finale's hooks and plugins."""

import os
import sys
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.cli.playbook import PlaybookCLI
from ansible.plugins.loader import callback_loader, filter_loader

from finale_ansible import (
    connections,
    diffs,
    events,
    hooks,
    internals,
    main_content,
    masking,
    passwords,
    search_paths,
    selection,
    stopping,
    thrift,
    var_files,
    vaults,
)
from finale_ansible.aim import hooks as aim_hooks
from finale_ansible.footprint import look, recording
from finale_ansible.inventory import listing, sources
from finale_ansible.request import Request
from finale_ansible.residents import hooks as residents
from finale_ansible.residents import pool
from finale_ansible.sharing import guard

PLUGINS = Path(__file__).parent / "plugins"


class Playbook(PlaybookCLI):
    def run(self) -> int:
        try:
            code = int(super().run())
        except Exception as error:
            events.emit("error", message=internals.explain(error))
            events.emit("finished", code=1)
            raise
        finally:
            pool.dismiss_all()
        events.emit("finished", code=code)
        return code

    def _play_prereqs(self) -> Any:
        """Ansible's own SSH agent starts here. The object's folder may have too long a path for its socket."""
        usual, constants.DEFAULT_LOCAL_TMP = constants.DEFAULT_LOCAL_TMP, str(connections.folder())
        try:
            return super()._play_prereqs()
        finally:
            constants.DEFAULT_LOCAL_TMP = usual


def run(request: Request) -> None:
    # Each is wrapped by those after it.
    selection.install(request)
    sources.install(request)
    if request.listing:
        listing.install(request.listing)
    residents.install()
    recorder = hooks.install(request)
    recording.install(request, recorder)
    masking.install(request)
    guard.install(request, recorder)
    aim_hooks.install(request)
    if request.look:
        look.install(request, recorder)
    if request.is_plan:
        diffs.install(recorder)
    stopping.install(recorder)
    thrift.install()
    passwords.install(request.passwords)
    if request.main_playbooks:
        main_content.lend_to(request.playbooks[0], request.main_playbooks)
    var_files.install(request.var_files)
    if not (request.check or request.aim.is_deletion or request.look):
        vaults.install()
    callback_loader.add_directory(str(PLUGINS / "callback"))
    filter_loader.add_directory(str(PLUGINS / "filter"))
    search_paths.install(request)
    # Nobody is there to answer.
    constants.DEFAULT_ASK_PASS = constants.DEFAULT_BECOME_ASK_PASS = constants.DEFAULT_ASK_VAULT_PASS = False
    inventories = sources.paths(request.inventories)
    if request.inventories:
        os.environ["ANSIBLE_INVENTORY"] = ",".join(inventories)
    sys.argv = [
        "ansible-playbook",
        *(f"--extra-vars=@{file.path}" for file in request.var_files),
        *(f"--inventory={path}" for path in inventories),
        *selection.arguments(request.selections),
        *["--verbose"] * request.verbosity,
        *(["--check"] if request.check else []),
        *(["--diff"] if request.is_plan else []),
        "--",
        *request.playbooks,
    ]
    Playbook.cli_executor(sys.argv)
