- name: Application checkout
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Manage the application's user
      ansible.builtin.user:
        name: app
        home: /srv/app
        state: "{{ state }}"
        remove: true

    - name: Check out the code
      ansible.builtin.git:
        repo: /srv/tool.git
        dest: /srv/app/current
        version: main
      become_user: app
      when: state == 'present'
