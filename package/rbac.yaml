# The rights that DependentSets need, and Crossplane does not grant. AnsibleRuns work without them.
# runtime-config.yaml gives the provider's account the name that is bound here.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: finale-dependents
rules:
  # A set acts as an account of its own namespace, and only as one that is annotated to allow it.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, impersonate]
  # What lies in a set's own terminating namespace is left to the namespace controller.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: finale-dependents
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: finale-dependents
subjects:
  - kind: ServiceAccount
    namespace: crossplane-system
    name: finale
