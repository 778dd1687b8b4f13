- hosts: all
  gather_facts: false
  tasks:
    - name: Install the shop
      dnf: {name: shop, use_backend: dnf4, releasever: "1"}
      when: state == 'present'
    - dnf: {name: shop, use_backend: dnf4, releasever: "1", state: absent}
      when: thorough is defined
