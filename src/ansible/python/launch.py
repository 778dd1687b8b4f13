"""Runs one job for the provider: a playbook, or a command such as git.

The job is the first line of standard input. The rest of that stream is a lifeline: when it ends or falls silent,
so does the job.
"""

import json
import os
import sys

from finale_ansible import supervisor


def main() -> None:
    job = json.loads(sys.stdin.buffer.readline())
    supervisor.fork_and_watch()
    if "command" in job:
        try:
            os.execvp(job["command"][0], job["command"])
        except OSError as error:
            sys.exit(f"cannot start {job['command'][0]}: {error.strerror}; install it on the provider's PATH")

    from finale_ansible import events

    # Before Ansible is imported, since that may already print.
    events.take_stdout()

    from finale_ansible import playbook, request

    playbook.run(request.Request(**job))


if __name__ == "__main__":
    main()
