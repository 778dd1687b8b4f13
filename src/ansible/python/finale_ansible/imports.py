"""Importing Ansible makes next to no garbage, so looking for it then, and in every fork later, is wasted time."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def uncollected() -> Iterator[None]:
    gc.disable()
    yield
    gc.freeze()
    gc.enable()
