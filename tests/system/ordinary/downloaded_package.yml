- name: A vendor's package
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - when: state == 'present'
      block:
        - name: Download the package
          ansible.builtin.get_url:
            url: http://127.0.0.1:8080/agent.deb
            dest: /var/cache/agent.deb

        - name: Install it
          ansible.builtin.apt:
            deb: /var/cache/agent.deb

    - when: state == 'absent'
      block:
        - name: Uninstall it
          ansible.builtin.apt:
            name: vendor-agent
            state: absent

        - name: Remove the download
          ansible.builtin.file:
            path: /var/cache/agent.deb
            state: absent
