- hosts: all
  gather_facts: false
  environment: {PIP_NO_INDEX: "1", PIP_FIND_LINKS: /srv/wheels, PIP_BREAK_SYSTEM_PACKAGES: "1"}
  tasks:
    - when: state == 'present'
      block:
        - name: Install the tools
          apt: {name: [jq, tree]}
        - name: Install the library
          pip: {name: greeter}

    - apt: {name: tree, state: absent}
      when: state == 'absent'

    - when: thorough is defined
      block:
        - apt: {name: jq, state: absent}
        - pip: {name: greeter, state: absent}
