- name: Python packages for the reports
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Install the packages
      ansible.builtin.pip:
        requirements: /srv/wheels/requirements.txt
        virtualenv: /opt/reports
        extra_args: --no-index --find-links /srv/wheels
      when: state == 'present'

    - name: Remove the environment
      ansible.builtin.file:
        path: /opt/reports
        state: absent
      when: state == 'absent'
