- name: A database, with psql
  hosts: all
  become: true
  become_user: postgres
  gather_facts: false
  vars:
    database: reports
  tasks:
    - name: Look for the database
      ansible.builtin.shell: psql -tAc "SELECT 1 FROM pg_database WHERE datname = '{{ database }}'"
      register: found
      changed_when: false

    - name: Create the database
      ansible.builtin.command: createdb {{ database }}
      when:
        - state == 'present'
        - found.stdout != '1'

    - name: Drop the database
      ansible.builtin.command: dropdb --if-exists {{ database }}
      when:
        - state == 'absent'
        - found.stdout == '1'
