"""Ends a run whose worker was killed, as by the kernel when memory runs out.

Ansible alone may wait for ever: the worker can take the lock of the results' queue with it, or leave half a message
there, and only some of Ansible's loops look for dead workers.
"""

import os
import signal
import threading
import time
from collections.abc import Callable
from typing import Any

from finale_ansible import events, results

SECONDS_BETWEEN_LOOKS = 1.0


class Watch:
    def __init__(self) -> None:
        # By process, since Ansible closes a worker whose place it fills, and its exit code goes with that.
        self.running: dict[Any, str] = {}
        self.supervisor = os.getppid()
        threading.Thread(target=self.keep_looking, daemon=True).start()

    def start(self, start: Callable[[Any], None], worker: Any) -> None:
        # Also lets go of the workers that are done, each of which holds descriptors.
        self.look()
        start(worker)
        task = results.printed_name(worker._task)
        self.running[worker._popen] = f'the worker of task "{task}" on {worker._host.name}'

    def terminate(self, terminate: Callable[[Any], None], worker: Any) -> None:
        """After a play, Ansible kills the workers that have sent their result and not yet exited."""
        self.running.pop(worker._popen, None)
        terminate(worker)

    def keep_looking(self) -> None:
        while True:
            time.sleep(SECONDS_BETWEEN_LOOKS)
            self.look()

    def look(self) -> None:
        for process in list(self.running):
            if (code := process.poll()) is not None and (name := self.running.pop(process, None)) and code != 0:
                self.end_run(f"{name} {describe_death(code)}")

    def end_run(self, cause: str) -> None:
        # Without its supervisor, the run is itself killing its workers, and has yet to clear up.
        if os.getppid() == self.supervisor:
            events.emit("error", message=cause)
            # Ansible's own way out goes through that queue. After a signal, the supervisor ends the rest.
            os.kill(os.getpid(), signal.SIGKILL)


def describe_death(code: int) -> str:
    if code > 0:
        return f"exited with code {code}; check the task's plugins"
    advice = "; check that the provider has enough memory" if -code == signal.SIGKILL else ""
    return f"was killed by signal {-code}{advice}"
