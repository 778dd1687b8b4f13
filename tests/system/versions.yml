# Goes through every hook that Finale sets in ansible-core. Its teardown forgets a link and a loop item.
# `dir` is the outside world as the host `web` has it, and `local_dir` as the provider's machine does.
- hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - name: mark the host
      file: {path: "{{ dir }}/{{ inventory_hostname }}", state: "{{ 'directory' if state == 'present' else 'absent' }}"}

- hosts: web
  gather_facts: false
  roles:
    - {role: "{{ roles_dir }}/present", label: role default}
    - {role: "{{ roles_dir }}/present", label: role parameter, state: present}
  tasks:
    - include_role: {name: "{{ roles_dir }}/started"}
      vars: {label: other default}
    - include_tasks: "{{ roles_dir }}/present/tasks/main.yml"
      vars: {label: include parameter, state: present}
    - set_fact: {noted: "{{ lookup('pipe', 'echo task parameter: %s >> %s/states' % (state, local_dir)) }}"}
      vars: {state: present}

    - block:
        - fail: {msg: on purpose}
      rescue:
        - set_fact: {is_rescued: true}
    - name: the rescue is taken in a check too
      assert: {that: is_rescued}

    - name: look, with arguments that older versions settle late
      command: {creates: "{{ omit }}", cmd: ls}
      module_defaults:
        command: {chdir: "{{ dir }}"}
      register: listing
      changed_when: false
    - name: make
      shell: echo made >> {{ dir }}/count; touch {{ dir }}/thing
      check_mode: false
      when: state == 'present' and 'thing' not in listing.stdout_lines
      notify: tell
    - name: remove
      command: rm {{ dir }}/thing
      when: vars.state == 'absent' and 'thing' in listing.stdout_lines

    - name: link, which fails in a check
      file: {src: "{{ dir }}/thing", dest: "{{ dir }}/link", state: link}
      when: state == 'present'

    - name: write the secret
      copy: {dest: "{{ dir }}/{{ item }}", content: "{{ password }} {{ pin }}"}
      loop: [remembered, forgotten]
      no_log: true
      when: state == 'present'
      register: written
      until: not ansible_check_mode
      retries: 10
      delay: 600
      notify: tell
    - name: remove the secret
      command: {cmd: "rm {{ dir }}/remembered", removes: "{{ dir }}/remembered"}
      async: 120
      poll: 1
      when: state == 'absent'

    - add_host: {name: added, ansible_connection: local, ansible_python_interpreter: "{{ ansible_playbook_python }}"}
    - set_stats:
        data:
          finale_outputs: {hosts: "{{ groups.all | sort }}", nested: {yes_or_no: true}}
          finale_connection_details: {password: "{{ password }}"}
  handlers:
    - name: tell
      raw: echo told >> {{ dir }}/count
      check_mode: false

- hosts: added
  gather_facts: false
  tasks:
    - name: work on a host that goes with the rest
      raw: touch {{ local_dir }}/added
      when: state == 'present'
