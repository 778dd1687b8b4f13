"""Keeps a run to the machines that it is meant for, and tells the provider which it reached."""
