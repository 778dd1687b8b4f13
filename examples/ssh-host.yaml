# Manages a file on a remote host over SSH, as root. While the host is down, a deletion waits for it.
#
#   kubectl --namespace crossplane-system create secret generic web-ssh --from-file=id_ed25519 --from-file=known_hosts
apiVersion: ansible.crossplane.io/v1alpha1
kind: ProviderConfig
metadata:
  name: web-ssh
spec:
  # Each becomes a private file in the working directory, where it is named by relative path.
  credentials:
    - filename: id_ed25519
      source: Secret
      secretRef: {namespace: crossplane-system, name: web-ssh, key: id_ed25519}
    - filename: known_hosts
      source: Secret
      secretRef: {namespace: crossplane-system, name: web-ssh, key: known_hosts}
  vars:
    # Without this, the first key that the host shows is the one that is remembered.
    - {key: ANSIBLE_HOST_KEY_CHECKING, value: "True"}
---
apiVersion: ansible.crossplane.io/v1alpha1
kind: AnsibleRun
metadata:
  name: web-banner
spec:
  providerConfigRef:
    name: web-ssh
  forProvider:
    inventoryInline: |
      web ansible_host=web.example.com ansible_port=22

      [all:vars]
      ansible_user=deploy
      ansible_ssh_private_key_file=./id_ed25519
      ansible_ssh_common_args=-o UserKnownHostsFile=./known_hosts
    # One task serves both ways, since Finale sets `state` to present for an apply and to absent for the teardown.
    playbookInline: |
      - hosts: web
        become: true
        gather_facts: false
        tasks:
          - name: Say who manages the host
            ansible.builtin.lineinfile:
              path: /etc/motd
              line: This host is managed by the platform team.
              state: "{{ state }}"
