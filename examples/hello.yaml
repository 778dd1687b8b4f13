# A harmless AnsibleRun, as most playbooks are written: it sets something up, and has no removal.
# `finale rehearse` runs this one when it is given no file, with `folder` inside its sandbox.
apiVersion: ansible.crossplane.io/v1alpha1
kind: AnsibleRun
metadata:
  name: hello
spec:
  forProvider:
    vars:
      folder: /tmp/finale-hello
    # When the object is deleted, Finale undoes what the playbook made.
    teardown:
      leftovers: Remove
    playbookInline: |
      - hosts: localhost
        gather_facts: false
        tasks:
          - name: Make the folder
            ansible.builtin.file:
              path: "{{ folder }}"
              state: directory
              mode: "0700"

          - name: Write the greeting
            ansible.builtin.copy:
              dest: "{{ folder }}/greeting.txt"
              content: Hello, and goodbye.
              mode: "0600"
