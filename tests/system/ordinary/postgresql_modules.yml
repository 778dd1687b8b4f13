- name: A database and its user
  hosts: all
  become: true
  become_user: postgres
  gather_facts: false
  tasks:
    - name: Manage the database
      community.postgresql.postgresql_db:
        name: shop
        state: "{{ state }}"

    - name: Manage the user
      community.postgresql.postgresql_user:
        name: shop
        password: example
        state: "{{ state }}"
      no_log: true

    - name: Grant access
      community.postgresql.postgresql_privs:
        login_db: shop
        type: database
        privs: ALL
        roles: shop
      when: state == 'present'
