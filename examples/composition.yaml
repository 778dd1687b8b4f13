# A platform API for Crossplane v2: each Workspace composes an AnsibleRun in its own namespace.
# It needs function-patch-and-transform, and a ClusterProviderConfig named default.
# The run is confined, so the provider has to be started with --allow-path for the root of the workspaces.
#
# Delete a Workspace with `kubectl delete --cascade=foreground`, and it stays until its teardown is confirmed.
apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: workspaces.platform.example.com
spec:
  scope: Namespaced
  group: platform.example.com
  names: {kind: Workspace, plural: workspaces}
  versions:
    - name: v1alpha1
      served: true
      referenceable: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [team]
              properties:
                team:
                  type: string
                  # `vars` are templates, and this one ends up in a path, so the schema keeps it a plain name.
                  pattern: ^[a-z][a-z0-9-]*$
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: team is immutable}
            status:
              type: object
              properties:
                path: {type: string}
---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: workspace
spec:
  compositeTypeRef: {apiVersion: platform.example.com/v1alpha1, kind: Workspace}
  mode: Pipeline
  pipeline:
    - step: compose
      functionRef:
        name: function-patch-and-transform
      input:
        apiVersion: pt.fn.crossplane.io/v1beta1
        kind: Resources
        resources:
          - name: folder
            # Crossplane applies this again and again. Ansible runs only when something in it has changed.
            base:
              apiVersion: ansible.m.crossplane.io/v1alpha1
              kind: AnsibleRun
              spec:
                forProvider:
                  vars:
                    root: /srv/workspaces
                  playbookInline: |
                    - hosts: localhost
                      gather_facts: false
                      tasks:
                        - name: Keep the team's folder
                          ansible.builtin.file:
                            path: "{{ root }}/{{ team }}"
                            state: "{{ 'directory' if state == 'present' else 'absent' }}"
                            mode: "0750"

                        - name: Publish its path
                          ansible.builtin.set_stats:
                            data:
                              finale_outputs: {path: "{{ root }}/{{ team }}"}
            patches:
              - type: FromCompositeFieldPath
                fromFieldPath: spec.team
                toFieldPath: spec.forProvider.vars.team
              - type: ToCompositeFieldPath
                fromFieldPath: status.atProvider.outputs.path
                toFieldPath: status.path
