"""Starts a job under a supervisor, or keeps Ansible warm for many. RUNS is where each gets a folder.

launch.py cold RUNS          Runs the job whose place and whose description are the first two lines of standard input.
launch.py warm RUNS SECONDS KIND
                             Forks for each job that is sent, until it has been idle for that long. KIND is `confined`
                             if all its jobs are.
launch.py alone RUNS         The same in a Job's pod, where nothing may be left at work.
launch.py keep FOLDER LOCK   Keeps such a job, which standard input describes, for a provider that comes and goes.
launch.py job                The rest of `cold`, in the job's own environment.
launch.py prepare RUNS       Compiles this package, which a confined job cannot, and prints where Python's files are.
"""

import json
import os
import sys
import tempfile

from finale_ansible import imports, job, supervisor
from finale_ansible.place import Place


def run_cold(runs: str, is_alone: bool) -> None:
    place, asked = Place(**json.loads(sys.stdin.buffer.readline())), sys.stdin.buffer.readline()
    child, folder = supervisor.fork(runs)
    if child:
        sys.exit(supervisor.watch(child, folder, ends_all=is_alone or place.rules is not None))
    place.enter(folder, place.ruleset(folder))
    if "command" in (fields := json.loads(asked)):
        job.execute(fields["command"])
    # A variable such as PYTHONPATH counts only as Python starts, and must not count before the job is confined.
    with tempfile.TemporaryFile(dir=folder) as given:
        given.write(asked)
        given.seek(0)
        os.dup2(given.fileno(), 0)
    job.execute([sys.executable, __file__, "job"])


def run_job() -> None:
    supervisor.end_with_supervisor(os.environ[supervisor.SOCKETS_VARIABLE])
    asked = json.load(sys.stdin.buffer)
    supervisor.close(0)
    job.run(asked)


def keep(folder: str, lock: int) -> None:
    from pathlib import Path

    from finale_ansible.pod import keeper

    keeper.keep(__file__, Path(folder), lock, json.load(sys.stdin.buffer))


def serve_warm(runs: str, seconds_idle: str, is_confined: bool) -> None:
    # Each step has to come before the next one's imports.
    with imports.uncollected():
        from finale_ansible.warm import here

        for_modules = here.Imports()
        from finale_ansible.warm import settings

        with settings.noting_readers() as readers:
            from finale_ansible.warm import frozen, payloads, preload, server
            from finale_ansible.warm.runs import Runs

            shelf = preload.everything()

    cache = payloads.share_in(os.getcwd(), for_modules, shelf.module("connection", "local").Connection)
    server.serve(Runs(runs, frozen.Snapshot(readers), is_confined, cache), float(seconds_idle))


def prepare() -> None:
    import compileall

    import ansible

    compileall.compile_dir(os.path.dirname(__file__), quiet=2)
    print(json.dumps([sys.prefix, sys.base_prefix, *sys.path, *ansible.__path__]))


if __name__ == "__main__":
    match sys.argv[1:]:
        case [("cold" | "alone") as mode, runs]:
            run_cold(runs, mode == "alone")
        case ["keep", folder, lock]:
            keep(folder, int(lock))
        case ["warm", runs, seconds_idle, kind]:
            serve_warm(runs, seconds_idle, kind == "confined")
        case ["job"]:
            run_job()
        case ["prepare", _]:
            prepare()
