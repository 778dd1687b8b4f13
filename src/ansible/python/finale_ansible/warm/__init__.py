"""Ansible imported once, and forked for each run."""
