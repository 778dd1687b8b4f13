# Facts and ten tasks: 14 executions of a module.
- hosts: web
  vars:
    place: "{{ dir }}/{{ label }}-{{ round }}"
  tasks:
    - file: {path: "{{ place }}/{{ item }}", state: directory}
      loop: [etc, log]
    - copy: {dest: "{{ place }}/etc/app.conf", content: "host = {{ ansible_facts.hostname }}\n"}
    - copy: {dest: "{{ place }}/start", content: "#!/bin/sh\necho started\n", mode: "0755"}
    - lineinfile: {path: "{{ place }}/etc/app.conf", line: port = 80}
    - blockinfile: {path: "{{ place }}/etc/app.conf", block: "user = app\ngroup = app"}
    - stat: {path: "{{ place }}/start"}
    - command: "{{ place }}/start"
    - shell: "{{ place }}/start > {{ place }}/log/start"
    - tempfile: {path: "{{ place }}"}
    - slurp: {src: "{{ place }}/log/start"}
