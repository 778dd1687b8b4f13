- name: Tool from a release archive
  hosts: all
  become: true
  gather_facts: false
  vars:
    version: "1.2"
  tasks:
    - when: state == 'present'
      block:
        - name: Download the release
          ansible.builtin.get_url:
            url: http://127.0.0.1:8080/tool-{{ version }}.tar.gz
            dest: /tmp/tool.tar.gz

        - name: Unpack it
          ansible.builtin.unarchive:
            src: /tmp/tool.tar.gz
            dest: /opt
            remote_src: true
            creates: /opt/tool-{{ version }}/tool

        - name: Link the program
          ansible.builtin.file:
            src: /opt/tool-{{ version }}/tool
            dest: /usr/local/bin/tool
            state: link

    - name: Uninstall
      ansible.builtin.file:
        path: "{{ item }}"
        state: absent
      loop:
        - /usr/local/bin/tool
        - /opt/tool-{{ version }}
        - /tmp/tool.tar.gz
      when: state == 'absent'
