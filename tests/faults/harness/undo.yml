# Makes the folders FOLDERS in DIR, each with a file, and has no removal. A run that is no check is noted in DIR/journal.
- hosts: localhost
  gather_facts: false
  tasks:
    - name: Note the run
      set_fact: {noted: "{{ lookup('pipe', 'echo present >> ' ~ dir ~ '/journal') }}"}
      when: not ansible_check_mode
    - name: Make the folders
      file: {path: "{{ dir }}/{{ item }}", state: directory}
      loop: "{{ folders }}"
    - name: Write the files
      copy: {dest: "{{ dir }}/{{ item }}/file", content: ours}
      loop: "{{ folders }}"
