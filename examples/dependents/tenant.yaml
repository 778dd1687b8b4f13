# A platform tenant: a Namespace, a quota, a group, a rule in a shared Ingress and a line in a shared ConfigMap.
# None of it has an owner reference. The CRDs stand in for OpenShift's.
# Delete the set before the rest: its deletion needs the account's rights.
#
# First, what the platform has already.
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
  - {apiGroups: ["", networking.k8s.io], resources: [configmaps, ingresses], resourceNames: [tenants], verbs: [get, patch]}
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
apiVersion: v1
kind: ConfigMap
metadata:
  name: tenants
  namespace: platform
data:
  names: |
    workshop
    shop-1
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: tenants
  namespace: platform
spec:
  defaultBackend:
    service: {name: portal, port: {number: 80}}
  rules:
    - host: workshop.example.com
---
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
      # An item of any list, such as the elements of an Argo CD ApplicationSet.
      - target: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: tenants}
        path: /spec/rules
        key: host
        item: {host: shop.example.com}
      - target: {apiVersion: v1, kind: ConfigMap, name: tenants}
        path: /data/names
        line: shop
