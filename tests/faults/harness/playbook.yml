# Makes the folders DIR/early and DIR/made. Between them, a run that is no check notes its state in DIR/journal,
# and waits while DIR/hold-STATE exists.
- hosts: localhost
  gather_facts: false
  vars:
    note: cd {{ dir }}; echo {{ state }} >> journal; while [ -e hold-{{ state }} ]; do sleep 0.2; done
  tasks:
    - name: Make the first folder
      file: {path: "{{ dir }}/early", state: directory}
      when: state == 'present'
    - name: Note the run
      set_fact: {noted: "{{ lookup('pipe', note) }}"}
      when: not ansible_check_mode
    - name: Keep the folder
      file: {path: "{{ dir }}/made", state: "{{ 'directory' if state == 'present' else 'absent' }}"}
    - name: Remove the first folder
      file: {path: "{{ dir }}/early", state: absent}
      when: state == 'absent'
