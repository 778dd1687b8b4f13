- name: declarative
  sample: {over_ssh: true, cold: true}
  verdict: Removed
  tasks:
    - &make {name: make, copy: {dest: "{{ dir }}/thing", content: x}, when: state == 'present'}
    - &remove {name: remove, file: {path: "{{ dir }}/thing", state: absent}, when: state == 'absent'}

- name: probe
  sample: {cold: true}
  verdict: Removed
  tasks:
    - {name: look, command: "ls {{ dir }}", register: listing, changed_when: false}
    - {name: make, command: "touch {{ dir }}/thing", check_mode: false, when: state == 'present' and not listing.stdout}
    - {name: remove, command: "rm {{ dir }}/thing", check_mode: false, when: state == 'absent' and listing.stdout != ''}

- name: nothing
  verdict: NothingCreated
  tasks:
    - debug: {msg: hello}

- name: report
  verdict: Reported
  tasks:
    - *make
    - *remove
    - {stat: {path: "{{ dir }}/thing"}, register: found}
    - set_stats: {data: {finale_exists: "{{ found.stat.exists }}"}}

- name: forgotten-item
  sample: {cold: true}
  verdict: Leftover
  tasks:
    - name: make
      lineinfile: {path: "{{ dir }}/{{ item }}", line: x, create: true}
      loop: [thing, forgotten]
      no_log: true
      when: state == 'present'
    - *remove

- name: dangling-link
  verdict: Leftover
  tasks:
    - *make
    - {name: link, file: {src: "{{ dir }}/thing", dest: "{{ dir }}/link", state: link}, when: state == 'present'}
    - *remove

- name: bare-commands
  verdict: Unobservable
  tasks:
    - {name: make, command: "touch {{ dir }}/thing", when: state == 'present'}
    - {name: remove, command: "rm {{ dir }}/thing", when: state == 'absent'}

- name: wrong-removal
  sample: {over_ssh: true}
  verdict: StillPresent
  tasks:
    - {name: make, raw: "touch {{ dir }}/thing", when: state == 'present'}
    - {name: remove, command: {cmd: "true", removes: "{{ dir }}/thing"}, when: state == 'absent'}

- name: ignores-the-state
  verdict: NoTeardown
  tasks:
    - {name: make, copy: {dest: "{{ dir }}/thing", content: x}}
