- name: A vendor's agent
  hosts: all
  become: true
  gather_facts: false
  vars:
    installer: "{{ dir }}/installer.sh"
  tasks:
    - name: Install
      ansible.builtin.script:
        cmd: "{{ installer }} install"
        creates: /opt/agent
      when: state == 'present'

    - name: Uninstall
      ansible.builtin.script:
        cmd: "{{ installer }} uninstall"
        removes: /opt/agent
      when: state == 'absent'
