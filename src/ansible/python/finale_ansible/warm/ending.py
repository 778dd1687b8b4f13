"""How a fork ends: as an interpreter would, but for taking every module apart, which costs as much as a short run."""

import atexit
import contextlib
import gc
import io
import os
import sys
import threading
import traceback
from collections.abc import Callable
from typing import NoReturn


def after(work: Callable[[], object], report: Callable[[int], object] = lambda _: None) -> NoReturn:
    """Never returns into the code that forked."""
    code = 1
    try:
        code = exit_code_of(work)
        for thread in threading.enumerate():
            if not thread.daemon and thread is not threading.current_thread():
                thread.join()
        atexit._run_exitfuncs()
        # A plugin may count on the exit to flush its file. What was frozen is not among these objects.
        for stream in (sys.stdout, sys.stderr, *gc.get_objects()):
            if type(stream) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
                with contextlib.suppress(OSError, ValueError):
                    stream.flush()
        report(code)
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
