plugin: ansible.builtin.constructed
groups:
  canary: inventory_hostname.endswith('-1')
