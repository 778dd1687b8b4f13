# Makes the folder DIR/made. A run that is no check notes its state in DIR/journal, and waits while DIR/hold-STATE exists.
- hosts: localhost
  gather_facts: false
  vars:
    note: cd {{ dir }}; echo {{ state }} >> journal; while [ -e hold-{{ state }} ]; do sleep 0.2; done
  tasks:
    - name: Note the run
      set_fact: {noted: "{{ lookup('pipe', note) }}"}
      when: not ansible_check_mode
    - name: Keep the folder
      file: {path: "{{ dir }}/made", state: "{{ 'directory' if state == 'present' else 'absent' }}"}
