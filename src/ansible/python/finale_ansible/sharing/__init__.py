"""Keeps a teardown from removing what another object claims."""
