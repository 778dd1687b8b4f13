"""The probe: runs on a host, inside a module's process, and tells what a task made there or what is left of it.

It needs only the standard library of Python 3.8, and writes nothing to the host. `watch` records, and `look` looks.
"""
