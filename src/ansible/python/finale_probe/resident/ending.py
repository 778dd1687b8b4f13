"""How a fork ends: as an interpreter would, but for taking every module apart, which costs as much as a short run."""

from __future__ import annotations

import atexit
import contextlib
import gc
import io
import os
import sys
import tempfile
import threading
import traceback
from typing import Callable, NoReturn

FINISH: dict[type, str] = {
    io.TextIOWrapper: "flush",
    io.BufferedWriter: "flush",
    io.BufferedRandom: "flush",
    tempfile._TemporaryFileWrapper: "close",
}


def after(work: Callable[[], object]) -> NoReturn:
    """Never returns into the code that forked."""
    code = 1
    try:
        code = exit_code_of(work)
        threading._shutdown()  # type: ignore[attr-defined]
        atexit._run_exitfuncs()
        gc.collect()
        # A plugin may count on the exit to flush a file, or delete a temporary one. What was frozen is not among these.
        for held in [held for held in (sys.stdout, sys.stderr, *gc.get_objects()) if type(held) in FINISH]:
            with contextlib.suppress(OSError, ValueError):
                getattr(held, FINISH[type(held)])()
    finally:
        os._exit(code)


def exit_code_of(work: Callable[[], object]) -> int:
    try:
        work()
    except SystemExit as ending:
        if ending.code is None or isinstance(ending.code, int):
            return int(ending.code or 0)
        print(ending.code, file=sys.stderr)
        return 1
    except BaseException:
        traceback.print_exc()
        return 1
    return 0
