"""The calls that Python has no function for."""

import ctypes
import os

libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: int | bytes | None) -> int:
    # These functions take words, and ctypes would pass a number as an int.
    answer: int = getattr(libc, function)(*(ctypes.c_long(it) if isinstance(it, int) else it for it in arguments))
    if answer < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return answer
