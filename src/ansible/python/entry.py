"""`wait FOLDER` is process 1 of a Job's pod, and the provider runs `visit FOLDER` there. Old Pythons must parse it."""

import contextlib
import fcntl
import json
import os
import signal
import site
import sys
import time
from pathlib import Path

from ansible.release import __version__


def wait(folder: Path, lock: int) -> None:
    """Until the time of the file `until`, and for as long as a visit or a run holds the lock."""
    ending, started = folder / "ending", time.time()
    signal.signal(signal.SIGTERM, lambda *_: ending.touch())
    print("For the output of runs, use: finale logs", flush=True)
    while True:
        time.sleep(0.1)
        with contextlib.suppress(OSError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        with contextlib.suppress(OSError):
            if ending.exists() or time.time() > max(started + 300, (folder / "until").stat().st_mtime):
                return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def visit(folder: Path, lock: int) -> None:
    fcntl.flock(lock, fcntl.LOCK_SH)
    package, draft = folder / "package", folder / f"draft-{os.getpid()}"
    if not package.exists():
        print('n"bare"', flush=True)
        for name, source in json.loads(sys.stdin.buffer.readline()):
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(source.encode())
        draft.rename(package)
    # Runs have another HOME, and Ansible itself may be from `pip install --user`.
    os.environ["PYTHONUSERBASE"] = site.getuserbase()
    sys.path.insert(0, str(package))
    from finale_ansible.pod.visit import Visit

    Visit(folder, lock).serve()


if tuple(map(int, __version__.split(".")[:2])) < (2, 16):
    sys.exit(f"the image has ansible-core {__version__}, and Finale needs 2.16 or newer")
{"wait": wait, "visit": visit}[sys.argv[1]](Path(sys.argv[2]), os.open(f"{sys.argv[2]}/until", os.O_RDWR | os.O_CREAT))
