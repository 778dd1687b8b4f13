# A team's own AnsibleRun, of Crossplane v2's namespaced kind. It reads Secrets and ConfigMaps of its namespace only.
# It is confined, so the provider has to be started with --allow-path /srv/shared.
# Finale records its inputs, so it is torn down even if they go first, as they may when the namespace is deleted.
#
#   kubectl create namespace team-a
apiVersion: v1
kind: ConfigMap
metadata:
  name: reports
  namespace: team-a
data:
  vars.yaml: |
    folder: /srv/shared/reports
---
apiVersion: ansible.m.crossplane.io/v1alpha1
kind: ProviderConfig
metadata:
  name: team
  namespace: team-a
spec: {}
---
apiVersion: ansible.m.crossplane.io/v1alpha1
kind: AnsibleRun
metadata:
  name: reports
  namespace: team-a
spec:
  # Without this, the ClusterProviderConfig named default is used.
  providerConfigRef: {kind: ProviderConfig, name: team}
  forProvider:
    varFiles:
      - source: ConfigMapKey
        configMapKeyRef: {name: reports, key: vars.yaml}
    playbookInline: |
      - hosts: localhost
        gather_facts: false
        tasks:
          - name: Keep the folder
            ansible.builtin.file:
              path: "{{ folder }}"
              state: "{{ 'directory' if state == 'present' else 'absent' }}"
              mode: "0750"
