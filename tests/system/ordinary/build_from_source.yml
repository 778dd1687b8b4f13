- name: Tool from source
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - when: state == 'present'
      block:
        - name: Get the source
          git:
            repo: /srv/tool.git
            dest: /usr/local/src/tool
            version: main

        - name: Build and install
          shell: ./install.sh
          args:
            chdir: /usr/local/src/tool
            creates: /usr/local/bin/tool

    - name: Remove the source and the program
      file: path={{ item }} state=absent
      with_items:
        - /usr/local/src/tool
        - /usr/local/bin/tool
      when: state == 'absent'
