# Makes the file DIR/NAME, and notes "STATE NAME" in DIR/journal for each run that is no check.
# It waits while DIR/hold-STATE exists, and fails while DIR/fail-STATE does.
- hosts: localhost
  gather_facts: false
  vars:
    file_name: "{{ label | default('thing') }}"
  tasks:
    - when: not ansible_check_mode
      block:
        - name: Note the run
          set_fact:
            noted: "{{ lookup('pipe', 'echo %s %s >> %s/journal' % (state, file_name, dir)) }}"
        - name: Wait for the test
          wait_for: {path: "{{ dir }}/hold-{{ state }}", state: absent}
          when: ('%s/hold-%s' % (dir, state)) is exists
    - name: Ask the backend
      assert:
        that: ('%s/fail-%s' % (dir, state)) is not exists
        fail_msg: the backend refused
    - name: Write the file
      copy: {dest: "{{ dir }}/{{ file_name }}", content: "{{ text | default('hello') }}"}
      when: state == 'present'
    - name: Remove the file
      file: {path: "{{ dir }}/{{ file_name }}", state: absent}
      when: state == 'absent'
