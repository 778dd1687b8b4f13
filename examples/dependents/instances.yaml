# Two instances, of which one's name is a prefix of the other's. Each adopts its old RBAC by exact name,
# so deleting `test` takes nothing from `test-1`.
# Delete the sets before the rest: their deletion needs the account's rights.
#
apiVersion: v1
kind: Namespace
metadata:
  name: instances
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: installer
  namespace: instances
  annotations:
    finale.crossplane.io/impersonate: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: installer
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings], verbs: [get, create, patch, delete]}
  # An account can grant only what it has.
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: installer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: installer}
subjects:
  - {kind: ServiceAccount, namespace: instances, name: installer}
---
# What an earlier installer left, without a label.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: test-manager
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: test-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: test-manager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: test-1-manager
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: test-1-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: test-1-manager}
---
apiVersion: finale.m.crossplane.io/v1alpha1
kind: DependentSet
metadata:
  name: test
  namespace: instances
spec:
  forProvider:
    serviceAccountName: installer
    objects:
      - adopt: true
        manifest:
          apiVersion: rbac.authorization.k8s.io/v1
          kind: ClusterRole
          metadata: {name: test-manager}
          rules:
            - {apiGroups: [""], resources: [configmaps], verbs: [get]}
      - adopt: true
        wave: 1
        manifest:
          apiVersion: rbac.authorization.k8s.io/v1
          kind: ClusterRoleBinding
          metadata: {name: test-manager}
          roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: test-manager}
          subjects:
            - {kind: ServiceAccount, namespace: test, name: manager}
---
apiVersion: finale.m.crossplane.io/v1alpha1
kind: DependentSet
metadata:
  name: test-1
  namespace: instances
spec:
  forProvider:
    serviceAccountName: installer
    objects:
      - adopt: true
        manifest:
          apiVersion: rbac.authorization.k8s.io/v1
          kind: ClusterRole
          metadata: {name: test-1-manager}
          rules:
            - {apiGroups: [""], resources: [configmaps], verbs: [get]}
      - adopt: true
        wave: 1
        manifest:
          apiVersion: rbac.authorization.k8s.io/v1
          kind: ClusterRoleBinding
          metadata: {name: test-1-manager}
          roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: test-1-manager}
          subjects:
            - {kind: ServiceAccount, namespace: test-1, name: manager}
