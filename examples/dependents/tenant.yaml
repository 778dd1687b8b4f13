# A platform tenant: a Namespace, a quota, a group, an item in a shared ApplicationSet and a line in a shared ConfigMap.
# None of it has an owner reference. The CRDs stand in for OpenShift's and Argo CD's.
apiVersion: finale.m.crossplane.io/v1alpha1
kind: DependentSet
metadata:
  name: shop
  namespace: platform
spec:
  forProvider:
    serviceAccountName: tenants
    objects:
      - manifest: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
      - manifest:
          apiVersion: platform.example.com/v1
          kind: ClusterResourceQuota
          metadata: {name: shop}
          spec: {namespaces: [shop], hard: {pods: "20"}}
      # The last to come, and the first object to go: nobody has access to a tenant that is half there.
      - wave: 1
        manifest:
          apiVersion: platform.example.com/v1
          kind: Group
          metadata: {name: shop-developers}
          users: [shop-deployer]
    entries:
      - target: {apiVersion: platform.example.com/v1, kind: ApplicationSet, name: tenants}
        path: /spec/generators/0/list/elements
        key: tenant
        item: {tenant: shop, path: tenants/shop}
      - target: {apiVersion: v1, kind: ConfigMap, name: tenants}
        path: /data/names
        line: shop
---
# The rest is what the platform has already.
apiVersion: v1
kind: Namespace
metadata:
  name: platform
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tenants
  namespace: platform
  annotations:
    finale.crossplane.io/impersonate: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenants
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [get, create, patch, delete]}
  - {apiGroups: [platform.example.com], resources: [clusterresourcequotas, groups], verbs: [get, create, patch, delete]}
  - {apiGroups: ["", platform.example.com], resources: [configmaps, applicationsets], resourceNames: [tenants], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenants
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenants}
subjects:
  - {kind: ServiceAccount, namespace: platform, name: tenants}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterresourcequotas.platform.example.com
spec:
  group: platform.example.com
  scope: Cluster
  names: {kind: ClusterResourceQuota, plural: clusterresourcequotas}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: groups.platform.example.com
spec:
  group: platform.example.com
  scope: Cluster
  names: {kind: Group, plural: groups}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: applicationsets.platform.example.com
spec:
  group: platform.example.com
  scope: Namespaced
  names: {kind: ApplicationSet, plural: applicationsets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: platform.example.com/v1
kind: ApplicationSet
metadata:
  name: tenants
  namespace: platform
spec:
  generators:
    - list:
        elements:
          - {tenant: workshop, path: tenants/workshop}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: tenants
  namespace: platform
data:
  names: |
    workshop
    shop-1
