apiVersion: meta.pkg.crossplane.io/v1
kind: Provider
metadata:
  name: finale
  annotations:
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: >-
      Runs Ansible playbooks as provider-ansible does, and lets an object go only once its work is proven gone.
spec:
  # Crossplane 2 then creates only the CRDs that an activation policy names. Crossplane 1.20 ignores it.
  capabilities:
    - safe-start
