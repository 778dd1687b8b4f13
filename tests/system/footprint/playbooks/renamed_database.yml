- hosts: all
  gather_facts: false
  become: true
  become_user: postgres
  vars: {database: shop}
  tasks:
    - name: Manage the database
      community.postgresql.postgresql_db: {name: "{{ database }}", state: "{{ state }}"}
