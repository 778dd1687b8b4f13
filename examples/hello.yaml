# A harmless AnsibleRun: it makes a folder with a file in it, and removes both when it is deleted.
# `finale rehearse` runs this one when it is given no file, with `folder` inside its sandbox.
apiVersion: ansible.crossplane.io/v1alpha1
kind: AnsibleRun
metadata:
  name: hello
spec:
  forProvider:
    vars:
      folder: /tmp/finale-hello
    # Finale sets `state` to present for an apply, and to absent for the teardown.
    playbookInline: |
      - hosts: localhost
        gather_facts: false
        tasks:
          - name: Make the folder
            ansible.builtin.file:
              path: "{{ folder }}"
              state: directory
              mode: "0700"
            when: state == 'present'

          - name: Write the greeting
            ansible.builtin.copy:
              dest: "{{ folder }}/greeting.txt"
              content: Hello, and goodbye.
              mode: "0600"
            when: state == 'present'

          - name: Remove the folder
            ansible.builtin.file:
              path: "{{ folder }}"
              state: absent
            when: state == 'absent'
