- name: Settings for a database client
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Name the database servers
      ansible.builtin.blockinfile:
        path: /etc/hosts
        marker: "# {mark} databases"
        block: |
          192.0.2.10 db1
          192.0.2.11 db2
        state: "{{ state }}"

    - name: Define the service
      community.general.ini_file:
        path: /etc/postgresql-common/pg_service.conf
        section: shop
        option: host
        value: db1
        state: "{{ state }}"

    - name: Make it the default
      ansible.builtin.lineinfile:
        path: /etc/environment
        regexp: ^PGSERVICE=
        line: PGSERVICE=shop
        state: "{{ state }}"
