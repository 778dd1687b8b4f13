"""An action whose worker is killed, at a moment at which Ansible alone would then wait for ever."""

import multiprocessing
import os
import signal
import struct
from pathlib import Path

from ansible.plugins.action import ActionBase


def die():
    os.kill(os.getpid(), signal.SIGKILL)


class DeadlyLock:
    """Takes the lock of the workers' queue, and dies in place of releasing it."""

    def __init__(self, lock):
        self.lock = lock

    def __enter__(self):
        self.lock.acquire()

    def __exit__(self, *_):
        die()


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        once = Path(self._task.args["once"])
        if not once.exists():
            once.touch()
            queue = multiprocessing.current_process()._final_q
            match self._task.args["moment"]:
                case "before-its-result":
                    die()
                case "within-its-result":
                    os.write(queue._writer.fileno(), struct.pack("!i", 100_000))
                    die()
                case "after-its-result":
                    queue._wlock = DeadlyLock(queue._wlock)
        return {"changed": False}
