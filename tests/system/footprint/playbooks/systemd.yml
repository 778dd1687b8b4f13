# The teardown leaves no file of shopd, and does not stop it.
- hosts: all
  gather_facts: false
  vars:
    units: [shopd.service, tilld.service]
  tasks:
    - when: state == 'present'
      block:
        - name: Write the units
          copy:
            dest: /etc/systemd/system/{{ item }}
            content: |
              [Service]
              ExecStart=/usr/local/bin/shopd infinity
              [Install]
              WantedBy=multi-user.target
          loop: "{{ units }}"
        - name: Start the units
          systemd: {name: "{{ item }}", state: started, enabled: true, daemon_reload: true}
          loop: "{{ units }}"

    - when: state == 'absent'
      block:
        - stat: {path: /etc/systemd/system/tilld.service}
          register: tilld
        - systemd: {name: tilld.service, state: stopped}
          when: tilld.stat.exists
        - file: {path: "/etc/systemd/system/{{ item | join }}", state: absent}
          loop: "{{ ['multi-user.target.wants/', ''] | product(units) }}"
        - systemd: {daemon_reload: true}
