- hosts: web
  gather_facts: false
  tasks:
    - file:
        path: "{{ dir }}/{{ label }}-{{ round }}"
        state: "{{ 'directory' if state == 'present' else 'absent' }}"
