- name: Nightly backup
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Install the script
      copy:
        dest: /usr/local/sbin/backup
        mode: "0755"
        content: |
          #!/bin/sh
          # Deployed {{ now() }}
          tar czf /var/backups/etc.tar.gz /etc
      when: state == 'present'

    - name: Schedule it
      cron:
        name: nightly backup
        hour: "2"
        minute: "30"
        job: /usr/local/sbin/backup
        state: "{{ state }}"

    - name: Remove the script
      file:
        path: /usr/local/sbin/backup
        state: absent
      when: state == 'absent'
