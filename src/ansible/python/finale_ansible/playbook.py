"""`ansible-playbook` in this process, with Finale's hooks and plugins."""

import sys
from pathlib import Path

from ansible import constants
from ansible.cli.playbook import PlaybookCLI
from ansible.plugins.loader import callback_loader, filter_loader

from finale_ansible import events, hooks, internals, listing, main_content, masking, passwords, secret_vars
from finale_ansible.aim import hooks as aim_hooks
from finale_ansible.footprint import look, recording
from finale_ansible.request import Request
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
        events.emit("finished", code=code)
        return code


def run(request: Request) -> None:
    recorder = hooks.install(request)
    recording.install(request, recorder)
    masking.install(request)
    guard.install(request, recorder)
    aim_hooks.install(request)
    if request.look:
        look.install(request, recorder)
    passwords.install(request.passwords)
    if request.main_playbooks:
        main_content.lend_to(request.playbooks[0], request.main_playbooks)
    if request.listing:
        listing.write_to(Path(request.listing))
    for path, is_secret in request.var_files:
        if is_secret:
            secret_vars.protect(Path(path))
    callback_loader.add_directory(str(PLUGINS / "callback"))
    filter_loader.add_directory(str(PLUGINS / "filter"))
    # Put before the user's own settings, which an environment variable would replace.
    constants.DEFAULT_ROLES_PATH[:0] = request.roles_paths
    constants.COLLECTIONS_PATHS[:0] = request.collections_paths
    if request.ansible_home:
        constants.DEFAULT_ROLES_PATH.append(f"{request.ansible_home}/roles")
        constants.COLLECTIONS_PATHS.append(f"{request.ansible_home}/collections")
    sys.argv = [
        "ansible-playbook",
        *(f"--extra-vars=@{path}" for path, _ in request.var_files),
        *(f"--inventory={path}" for path in request.inventories),
        *(["--check"] if request.check else []),
        "--",
        *request.playbooks,
    ]
    Playbook.cli_executor(sys.argv)
