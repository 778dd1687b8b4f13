- cron: {name: "{{ app }}", state: absent}
- blockinfile: {path: /etc/motd, marker: "# {mark} {{ app }}", state: absent}
- lineinfile: {path: /etc/hosts, regexp: '\.{{ app }}\.test$', state: absent}
- file: {path: "{{ item }}", state: absent}
  loop: ["/usr/local/bin/{{ app }}", "/etc/default/{{ app }}", "{{ app_home }}"]
- user: {name: "{{ app }}", state: absent}
- group: {name: "{{ app }}", state: absent}
- apt: {name: tree, state: absent}
