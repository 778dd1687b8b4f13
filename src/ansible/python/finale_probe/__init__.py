"""The probe: runs on a host, inside a module's process, and tells what a task made there or what is left of it.

It needs only the standard library of Python 3.8, and leaves nothing on the host. `watch` records, `look` looks, and
only `undo` changes anything.
"""
