- hosts: all
  gather_facts: false
  vars: {key: AAAAold, admin: ann}
  tasks:
    - name: Authorise the key
      ansible.posix.authorized_key: {user: ops, key: "ssh-ed25519 {{ key }}", state: "{{ state }}"}
    - name: Manage the admin
      user: {name: "{{ admin }}", group: users, groups: sudo, create_home: false, state: "{{ state }}"}
    - name: Let the admin in
      copy: {dest: "/etc/sudoers.d/{{ admin }}", content: "{{ admin }} ALL=(ALL) ALL\n", mode: "0440"}
      when: state == 'present'
    - file: {path: "/etc/sudoers.d/{{ admin }}", state: absent}
      when: state == 'absent'
