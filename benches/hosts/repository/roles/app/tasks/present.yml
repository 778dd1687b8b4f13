# Sixteen task items.
- apt: {name: tree}
- group: {name: "{{ app }}"}
- user: {name: "{{ app }}", group: "{{ app }}", home: "{{ app_home }}", create_home: false}
- file: {path: "{{ app_home }}/{{ item }}", state: directory, owner: "{{ app }}"}
  loop: [bin, etc, data]
- template: {src: app.conf.j2, dest: "{{ app_home }}/etc/app.conf"}
- copy: {src: start, dest: "{{ app_home }}/bin/start", mode: "0755"}
- copy: {content: "PORT=8080\n", dest: "/etc/default/{{ app }}"}
- file: {src: "{{ app_home }}/bin/start", dest: "/usr/local/bin/{{ app }}", state: link}
- lineinfile: {path: /etc/hosts, line: "127.0.0.2 {{ item }}.{{ app }}.test"}
  loop: [www, api]
- blockinfile: {path: /etc/motd, marker: "# {mark} {{ app }}", block: "This machine runs {{ app }}."}
- cron: {name: "{{ app }}", job: "{{ app_home }}/bin/start", minute: "5"}
- command: {cmd: "openssl rand -out {{ app_home }}/etc/key 16", creates: "{{ app_home }}/etc/key"}
- stat: {path: "{{ app_home }}/etc/key"}
