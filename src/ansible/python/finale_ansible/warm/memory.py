"""Half of a short run is the kernel's work on forks: copying page tables, and then each page that is written to."""

import ctypes
import gc
import sys
from pathlib import Path

MADV_COLLAPSE = 25
HUGE_PAGE = 2 << 20

# Ansible empties this cache in every run, and freeing what it holds would write to hundreds of pages.
_finders: list[object] = []


def make_cheap_to_fork() -> None:
    _finders.extend(sys.path_importer_cache.values())
    # A collection in a fork would write to every object.
    gc.freeze()
    # Huge pages make for small tables. Before Linux 6.1 this does nothing.
    for mapping in Path("/proc/self/maps").read_text(errors="replace").splitlines():
        span, rights, *_ = mapping.split()
        start, end = (int(address, 16) for address in span.split("-"))
        if rights == "rw-p" and end - start >= HUGE_PAGE:
            ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), MADV_COLLAPSE)
