#!/usr/bin/python
# WANT_JSON
"""Stands in for modules of ansible.windows, which need Windows. Each answers, and treats check mode, as the real one.

A command is `add FILE` or `drop FILE`. The folder in DRIVE is C:, and its journal lists the commands and requests.
"""

import json
import os
import shutil
import sys
from pathlib import Path

args = json.loads(Path(sys.argv[1]).read_text())
drive, is_check = Path(os.environ["DRIVE"]), args["_ansible_check_mode"]


def local(path):
    return drive / path[3:].replace("\\", "/")


def note(line):
    with (drive / "journal").open("a") as journal:
        print(line, file=journal)


def is_stopped():
    creates, removes = args.get("creates"), args.get("removes")
    return (creates and local(creates).exists()) or (removes and not local(removes).exists())


def execute(line):
    verb, path = line.split()
    if verb != "exit":
        note(verb)
        local(path).touch() if verb == "add" else local(path).unlink()


def win_shell():
    if is_check:
        return {"skipped": True, "msg": "remote module does not support check mode"}
    if is_stopped():
        return {"skipped": True, "rc": 0, "msg": "skipped, since its file says so"}
    execute(args["_raw_params"])
    return {"changed": True, "rc": 0}


def win_powershell():
    """Each script but `exit` declares SupportsShouldProcess, takes no heed of it, and reports no change."""
    if is_stopped():
        return {"msg": "skipped, since its file says so"}
    if is_check and args["script"].startswith("exit"):
        return {"changed": True, "msg": "skipped, running in check mode"}
    execute(args["script"])
    return {}


def win_uri():
    note(args.get("url_method", "GET"))
    return {}


def win_stat():
    return {"stat": {"exists": local(args["path"]).exists()}}


def win_file():
    path, is_wanted = local(args["path"]), args["state"] == "directory"
    changed = path.exists() != is_wanted
    if changed and not is_check:
        path.mkdir() if is_wanted else shutil.rmtree(path)
    return {"changed": changed}


def win_copy():
    path = local(args["dest"])
    if not path.parent.exists():
        return {"failed": True, "msg": "Destination directory does not exist"}
    changed = not path.exists() or path.read_text() != args["content"]
    if not is_check:
        path.write_text(args["content"])
    return {"changed": changed, "dest": args["dest"]}


def win_service():
    path = drive / args["name"]
    if args.get("state") == "restarted":
        return {"changed": True}
    changed = not path.exists()
    if not is_check:
        path.touch()
    return {"changed": changed}


def win_tempfile():
    return {"changed": True, "path": "C:\\Temp\\scratch"}


print(json.dumps(globals()[args["_ansible_module_name"].rpartition(".")[2]]()))
