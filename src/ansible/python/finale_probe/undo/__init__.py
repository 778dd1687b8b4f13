"""Undoes things. Each part removes only what is as an apply left it, and can be run again after any interruption."""
