# The rights that runs in Jobs need, and Crossplane does not grant. Runs in the provider's own pod work without them.
# Whoever may create Jobs and exec into pods in a namespace can do all that its ServiceAccounts can, and read its Secrets.
# runtime-config.yaml gives the provider's account the name that is bound here.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: finale-jobs
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, create, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  # A run's inputs and results go this way, so that no secret is in a pod's spec or log.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  # They tell why a Job has no pod.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  # A Job runs only as an account that is annotated to allow it.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: finale-jobs
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: finale-jobs
subjects:
  - kind: ServiceAccount
    namespace: crossplane-system
    name: finale
