# Every task that changes something leaves a footprint, so the deletion needs no check.
- hosts: web
  vars:
    place: "{{ dir }}/{{ label }}"
  tasks:
    - user: {name: "{{ label }}", group: users, create_home: false, state: "{{ state }}"}
    - lineinfile: {path: /etc/hosts, line: "127.0.0.2 {{ label }}", state: "{{ state }}"}
    - cron: {name: "{{ label }}", job: "{{ place }}/start", state: "{{ state }}"}

    - when: state == 'present'
      block:
        - file: {path: "{{ place }}", state: directory}
        - copy: {dest: "{{ place }}/start", content: "#!/bin/sh\necho started\n", mode: "0755"}
        - copy: {dest: "/etc/{{ label }}.conf", content: "host = {{ ansible_facts.hostname }}\n"}
        - command: {cmd: "openssl rand -out {{ place }}/key 16", creates: "{{ place }}/key"}

    - file: {path: "{{ item }}", state: absent}
      loop: ["{{ place }}", "/etc/{{ label }}.conf"]
      when: state == 'absent'
