- name: Team accounts
  hosts: all
  become: true
  gather_facts: false
  vars:
    admins:
      - name: alice
        key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA alice
  tasks:
    - name: Manage accounts
      ansible.builtin.user:
        name: "{{ item.name }}"
        shell: /bin/bash
        state: "{{ state }}"
        remove: true
      loop: "{{ admins }}"

    - name: Add SSH keys
      ansible.posix.authorized_key:
        user: "{{ item.name }}"
        key: "{{ item.key }}"
      loop: "{{ admins }}"
      when: state == 'present'

    - name: Allow sudo
      ansible.builtin.lineinfile:
        path: /etc/sudoers
        line: "{{ item.name }} ALL=(ALL) NOPASSWD: ALL"
        state: "{{ state }}"
        validate: visudo -cf %s
      loop: "{{ admins }}"
