- name: A Python package for the whole system
  hosts: all
  become: true
  gather_facts: false
  environment:
    PIP_NO_INDEX: "1"
    PIP_FIND_LINKS: /srv/wheels
  tasks:
    - name: Manage the package
      ansible.builtin.pip:
        name: greeter
        extra_args: --break-system-packages
        state: "{{ state }}"
