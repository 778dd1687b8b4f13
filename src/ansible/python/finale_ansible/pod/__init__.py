"""Runs in the pod of a Job, where they outlive the provider. `src/ansible/executor/job/` is its side."""
