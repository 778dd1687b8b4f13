"""The resident: a Python on a host, for one user and one run. It forks for each module, and gets each payload once.

`finale_ansible.residents` is the provider's side.
"""
