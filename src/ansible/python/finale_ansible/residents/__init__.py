"""Hands modules to residents over SSH, in place of a login, sudo and a Python for each. See `finale_probe.resident`."""
