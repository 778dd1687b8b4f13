# Each task names what it makes, so it is certain even where nothing tells who wrote a file.
- hosts: all
  gather_facts: false
  tasks:
    - when: state == 'present'
      block:
        - name: Write the settings
          copy: {dest: /srv/drop/settings, content: "port = 80\n"}
        - name: Make the key
          command: {cmd: openssl rand -out /srv/drop/key 16, creates: /srv/drop/key}
        - name: Schedule the job
          cron: {name: report, job: /bin/true}
        # Its launcher is still at work when the command returns.
        - name: Start the daemon
          shell: |
            setsid --fork sh -c 'for turn in $(seq 150); do /bin/true; done; exec shopd infinity' </dev/null >/dev/null 2>&1
          changed_when: false

    - file: {path: /srv/drop/settings, state: absent}
      when: state == 'absent'

    - when: thorough is defined
      block:
        - file: {path: /srv/drop/key, state: absent}
        - cron: {name: report, state: absent}
        - command: pkill --exact shopd
          changed_when: false
          failed_when: false
