"""Whether a task's footprint stands for all of its work, so that no check has to. Pure functions, without Ansible."""

from finale_ansible import traits
from finale_ansible.footprint.answers import Answer
from finale_ansible.footprint.briefs import EDITORS
from finale_ansible.modules import Module
from finale_ansible.traits import Arguments
from finale_probe.things import ALTERED, REQUESTED, SUSPECTED

# Whatever these start or download, their work is on the host.
ON_THE_HOST = {
    *(traits.FILE_WRITERS | traits.PACKAGES | traits.SERVICES | EDITORS),
    *("user", "group", "deb822_repository", "subversion"),
}


def is_covered(module: Module, args: Arguments, has_failed: bool, said: list[Answer | None], own_folder: str) -> bool:
    """There is an entry for each module that ran and could write: None if it gave no answer."""
    answers = [answer for answer in said if answer and answer.is_whole]
    if len(answers) < len(said):
        return False
    found = [it for answer in answers for it in answer.things]
    if module.kind in traits.COMMANDS:
        # A command may have acted elsewhere too. Only its `creates` says what stands for that, and only if that lasts.
        promised = {path for answer in answers for path in answer.paths.get(str(args.get("creates")), ())}
        return any(
            it["standing"] == REQUESTED and it["name"] in promised and not it["name"].startswith(own_folder)
            for it in found
        )
    if module.kind not in ON_THE_HOST and any(answer.has_reached_out for answer in answers):
        return False
    # Only a part of what was changed about it may have been seen.
    if any((it["kind"], it["standing"]) == ("user", ALTERED) for it in found):
        return False
    # Units start all the time, for reasons of their own.
    standings = {it["standing"] for it in found if (it["kind"], it["standing"]) != ("unit", SUSPECTED)}
    # What was taken away, such as a service that was stopped, leaves a look nothing to find.
    has_made = any(it["standing"] in (REQUESTED, ALTERED) and it.get("lines") != {} for it in found)
    return SUSPECTED not in standings and (has_made or (has_failed and module.kind in ON_THE_HOST))
