# Work that check mode knows nothing of.
- hosts: all
  gather_facts: false
  tasks:
    - when: state == 'present'
      block:
        # The task does not name its file, so only watching the command finds it.
        - name: Run the installer
          shell: {cmd: "echo 1 >/etc/shop-$(echo UNNAMED | tr A-Z a-z).conf", creates: /etc/shop-u*}
          notify: Note the change
        - name: Write quietly
          shell: echo 1 >/etc/shop-quiet.conf
          changed_when: false
        - name: Run the script
          script: {cmd: "{{ dir }}/install.sh", creates: /etc/shop-script.conf}
        - name: Write in the background
          shell: {cmd: echo 1 >/etc/shop-async.conf, creates: /etc/shop-async.conf}
          async: 120
          poll: 1
        - name: Start the daemon
          command:
            cmd: start-stop-daemon -S -b -m -p /run/shopd.pid -x /usr/local/bin/shopd -- infinity
            creates: /run/shopd.pid

    - file: {path: /run/shopd.pid, state: absent}
      when: state == 'absent'
  handlers:
    - name: Note the change
      copy: {dest: /etc/shop-handler.conf, content: changed}
