# Runs a role from a git repository. It is installed once, and shared by all objects that ask for the same version.
# For a private repository, give the ProviderConfig a credential named .git-credentials.
apiVersion: ansible.crossplane.io/v1alpha1
kind: AnsibleRun
metadata:
  name: shop-site
spec:
  forProvider:
    # Roles run on all hosts of the inventory.
    inventoryInline: localhost ansible_connection=local
    roles:
      - name: site
        src: git+https://git.example.com/platform/site-role.git
        version: v1.2.0
    vars:
      site_root: /srv/sites
      site_name: shop
    # The role's own switch, which Finale sets to present or absent.
    stateVariable: site_state
    teardown:
      # Most roles leave some set-up behind. That blocks a deletion, with a message that gives this list to paste.
      ignoreTasks:
        - "site : Write the shared settings"
