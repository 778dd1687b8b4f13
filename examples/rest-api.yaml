# Manages a project behind a REST API. Check mode cannot tell what a request would do, so an observe playbook reports
# whether the project exists. The object stays until the API has carried the deletion out, not only accepted it.
#
#   kubectl --namespace crossplane-system create secret generic projects-api --from-literal=vars='token: ...'
apiVersion: ansible.crossplane.io/v1alpha1
kind: AnsibleRun
metadata:
  name: shop-project
spec:
  forProvider:
    vars:
      url: https://api.example.com/projects/shop
      owner: team-a
    varFiles:
      - source: SecretKey
        secretKeyRef: {namespace: crossplane-system, name: projects-api, key: vars}
    playbookInline: |
      - hosts: localhost
        gather_facts: false
        tasks:
          - name: Create or update the project
            ansible.builtin.uri:
              url: "{{ url }}"
              method: PUT
              headers: {Authorization: "Bearer {{ token }}"}
              body_format: json
              body: {owner: "{{ owner }}"}
              status_code: [200, 201]
            register: project

          - name: Publish its ID in status.atProvider.outputs
            ansible.builtin.set_stats:
              data:
                finale_outputs: {id: "{{ project.json.id }}"}
    teardown:
      playbookInline: |
        - hosts: localhost
          gather_facts: false
          tasks:
            - name: Delete the project
              ansible.builtin.uri:
                url: "{{ url }}"
                method: DELETE
                headers: {Authorization: "Bearer {{ token }}"}
                status_code: [202, 204, 404]
    # This must only read. Any other answer, such as a 401 or a 503, fails it, and so never passes for absence.
    observe:
      playbookInline: |
        - hosts: localhost
          gather_facts: false
          tasks:
            - name: Look for the project
              ansible.builtin.uri:
                url: "{{ url }}"
                headers: {Authorization: "Bearer {{ token }}"}
                status_code: [200, 404]
              register: project

            - name: Report
              ansible.builtin.set_stats:
                data:
                  finale_exists: "{{ project.status == 200 }}"
