# A workspace that somebody else made, adopted read-only, and a rule group inside it.
# In whichever order the two objects are deleted, the rule group goes and the workspace stays.
#
#   python3 examples/workspace/service.py &
#   finale rehearse examples/workspace/workspace.yaml
#   kill $!
apiVersion: ansible.crossplane.io/v1alpha1
kind: AnsibleRun
metadata:
  name: workspace
  annotations:
    crossplane.io/external-name: production
spec:
  managementPolicies: [Observe]
  forProvider:
    vars:
      service: http://127.0.0.1:8642
    observe:
      playbookInline: |
        - hosts: localhost
          gather_facts: false
          tasks:
            - name: Look the workspace up
              ansible.builtin.uri:
                url: "{{ service }}/workspaces/{{ ansible_provider_meta.managed_resource.external_name | urlencode }}"
                status_code: [200, 404]
                use_proxy: false
              register: found

            - name: Report it
              ansible.builtin.set_stats:
                data:
                  finale_exists: "{{ found.status == 200 }}"
                  finale_outputs:
                    id: "{{ found.json.id | default('') }}"
---
apiVersion: ansible.crossplane.io/v1alpha1
kind: AnsibleRun
metadata:
  name: rule-group
spec:
  # The ID is recorded, so the teardown has it even when the workspace's object went first.
  references:
    - name: workspace
      fieldPath: status.atProvider.outputs.id
      as: workspace_id
  forProvider:
    vars:
      service: http://127.0.0.1:8642
      group:
        rules:
          - alert: Down
            expr: up == 0
    playbookInline: |
      - hosts: localhost
        gather_facts: false
        module_defaults:
          ansible.builtin.uri:
            url: "{{ service }}/workspaces/{{ workspace_id }}/rule-groups/alerts"
            use_proxy: false
        tasks:
          # Both writes depend on this probe, which is how a check can tell that the rule group is gone.
          - name: Look the rule group up
            ansible.builtin.uri:
              status_code: [200, 404]
            check_mode: false
            register: found

          - name: Write the rule group
            ansible.builtin.uri:
              method: PUT
              body_format: json
              body: "{{ group }}"
            when: state == 'present' and found.json != group

          - name: Delete the rule group
            ansible.builtin.uri:
              method: DELETE
            when: state == 'absent' and found.status == 200
