- hosts: all
  gather_facts: false
  tasks:
    - package: {name: tree, state: "{{ state }}", use: apt}
    - user: {name: ann, group: users, create_home: false, state: "{{ state }}"}
    - lineinfile: {path: /etc/hosts, line: 127.0.0.2 db, state: "{{ state }}"}
    - cron: {name: report, job: /bin/true, state: "{{ state }}"}

    - when: state == 'present'
      block:
        - copy: {dest: /opt/shop/, src: "{{ dir }}/install.sh"}
        - command: {cmd: openssl rand -out /etc/shop.key 16, creates: /etc/shop.key}

    - file: {path: "{{ item }}", state: absent}
      loop: [/opt/shop, /etc/shop.key]
      when: state == 'absent'
