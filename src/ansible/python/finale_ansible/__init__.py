"""Runs ansible-core for Finale, and streams what each task did."""
