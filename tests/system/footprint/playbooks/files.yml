- hosts: all
  gather_facts: false
  vars:
    odd: /etc/shop [*] 'old'.conf
    forgotten: "{{ state if thorough is defined else 'present' }}"
  tasks:
    - when: state == 'present'
      block:
        - name: Write the settings
          copy: {dest: "{{ item }}", content: "port = 80\n"}
          loop: [/etc/shop.conf, "{{ odd }}"]
        - name: Make the folders
          file: {path: "{{ item }}", state: directory}
          loop: [/opt/shop, /srv/shop]
        - name: Write the page
          copy: {dest: /srv/shop/index.html, content: Hello}
        - name: Link the program
          file: {path: /usr/local/bin/shop, src: /bin/true, state: link}
        - name: Set the port
          lineinfile: {path: /etc/shop.env, line: PORT=80, create: true}
        - name: Overwrite the banners
          copy: {dest: "{{ item }}", content: "The shop\n"}
          loop: [/etc/issue, /etc/issue.net]

    - name: Greet
      blockinfile: {path: /etc/motd, block: This is the shop., state: "{{ state }}"}
    - name: Name the database
      lineinfile: {path: /etc/hosts, line: 127.0.0.2 db, state: "{{ forgotten }}"}
    - name: Set the prompt
      blockinfile: {path: /etc/bash.bashrc, block: PS1=shop, state: "{{ forgotten }}"}

    - when: state == 'absent'
      block:
        - file: {path: "{{ item }}", state: absent}
          loop: [/etc/shop.conf, /opt/shop]
        - copy: {dest: /etc/issue, content: "Welcome\n"}

    - when: forgotten == 'absent'
      block:
        - file: {path: "{{ item }}", state: absent}
          loop: ["{{ odd }}", /srv/shop, /usr/local/bin/shop, /etc/shop.env]
        - copy: {dest: /etc/issue.net, content: "Welcome\n"}
