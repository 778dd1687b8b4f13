# After the teardown there is no `app` to look as.
- hosts: all
  gather_facts: false
  tasks:
    - user: {name: app, group: users, remove: true, state: "{{ state }}"}
    - name: Write as the account
      become_user: app
      copy: {dest: "{{ item }}", content: Hello}
      loop: [/home/app/notes, /srv/drop/report]
      when: state == 'present'
