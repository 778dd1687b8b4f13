- name: Send git through the company's mirror
  hosts: all
  become: true
  gather_facts: false
  vars:
    setting: url.https://mirror.example.com/.insteadOf
  tasks:
    - name: Read the setting
      ansible.builtin.command: git config --system --get {{ setting }}
      register: current
      changed_when: false
      failed_when: current.rc > 1

    - name: Set it
      ansible.builtin.command: git config --system {{ setting }} https://git.example.com/
      when: state == 'present' and current.rc != 0

    - name: Unset it
      ansible.builtin.command: git config --system --unset {{ setting }}
      when: state == 'absent' and current.rc == 0
      ignore_errors: true
