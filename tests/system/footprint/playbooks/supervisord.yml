# The teardown removes all our sections, but tells supervisord of only one. The program `guest` is not ours, and
# `titled` overwrites its environment.
- hosts: all
  gather_facts: false
  tasks:
    - when: state == 'present'
      block:
        - name: Write the program
          copy:
            dest: /etc/supervisor/conf.d/shop.conf
            content: |
              [program:shopd]
              command=/usr/local/bin/shopd infinity
              [program:titled]
              command=/usr/local/bin/titled -e '$0 = "titled", sleep'
          notify: Update
        - name: Add another
          blockinfile: &another
            path: /etc/supervisor/conf.d/guest.conf
            block: |
              [program:tilld]
              command=/usr/local/bin/tilld infinity
          notify: Update

    - when: state == 'absent'
      block:
        - blockinfile: {<<: *another, state: absent}
          notify: Update
        - meta: flush_handlers
        - file: {path: /etc/supervisor/conf.d/shop.conf, state: absent}
  handlers:
    - name: Update
      command: supervisorctl update
