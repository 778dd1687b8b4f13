- name: A single binary
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Download the latest build
      ansible.builtin.get_url:
        url: http://127.0.0.1:8080/tool-1.2/tool
        dest: /usr/local/bin/tool
        mode: "0755"
        force: true
      when: state == 'present'

    - name: Check that it works
      ansible.builtin.command: tool --version
      changed_when: false
      when: state == 'present'

    - name: Remove it
      ansible.builtin.file:
        path: /usr/local/bin/tool
        state: absent
      when: state == 'absent'
