"""Runs the job on the first line of standard input or, given `warm SECONDS`, forks for each job that is sent.

The rest of a job's standard input is a lifeline: when that ends or falls silent, so does the job.
"""

import json
import sys

from finale_ansible import imports, job, supervisor


def run_cold() -> None:
    asked = json.loads(sys.stdin.buffer.readline())
    if (code := supervisor.fork_and_watch()) is not None:
        sys.exit(code)
    job.run(asked)


def serve_warm(seconds_idle: float) -> None:
    from finale_ansible.warm.interpreter import Interpreter

    # Before Ansible is imported.
    interpreter = Interpreter()

    with imports.uncollected():
        from finale_ansible.warm import server

    server.serve(interpreter, seconds_idle)


if __name__ == "__main__":
    if sys.argv[1:2] == ["warm"]:
        serve_warm(float(sys.argv[2]))
    else:
        run_cold()
