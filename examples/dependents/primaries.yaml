# Two primaries, each with a dependent in another namespace, where an owner reference cannot reach.
# Deleting a Site deletes its set. Both claim one line, which goes with the last of them.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sites.web.example.com
spec:
  group: web.example.com
  scope: Namespaced
  names: {kind: Site, plural: sites}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: web.example.com/v1
kind: Site
metadata:
  name: blog
  namespace: sites
spec:
  host: blog.example.com
---
apiVersion: finale.m.crossplane.io/v1alpha1
kind: DependentSet
metadata:
  name: blog
  namespace: sites
spec:
  forProvider:
    serviceAccountName: site-operator
    owner: {apiVersion: web.example.com/v1, kind: Site, name: blog}
    trackingKeys: {name: web.example.com/primary-name, namespace: web.example.com/primary-namespace}
    objects:
      - manifest:
          apiVersion: v1
          kind: ConfigMap
          metadata: {name: route-blog, namespace: gateway}
          data: {host: blog.example.com}
    entries:
      - target: {apiVersion: v1, kind: ConfigMap, namespace: monitoring, name: scrape}
        path: /data/namespaces
        line: sites
---
apiVersion: web.example.com/v1
kind: Site
metadata:
  name: docs
  namespace: sites
spec:
  host: docs.example.com
---
apiVersion: finale.m.crossplane.io/v1alpha1
kind: DependentSet
metadata:
  name: docs
  namespace: sites
spec:
  forProvider:
    serviceAccountName: site-operator
    owner: {apiVersion: web.example.com/v1, kind: Site, name: docs}
    trackingKeys: {name: web.example.com/primary-name, namespace: web.example.com/primary-namespace}
    objects:
      - manifest:
          apiVersion: v1
          kind: ConfigMap
          metadata: {name: route-docs, namespace: gateway}
          data: {host: docs.example.com}
    entries:
      - target: {apiVersion: v1, kind: ConfigMap, namespace: monitoring, name: scrape}
        path: /data/namespaces
        line: sites
---
# The rest is what the cluster has already.
apiVersion: v1
kind: Namespace
metadata:
  name: sites
---
apiVersion: v1
kind: Namespace
metadata:
  name: gateway
---
apiVersion: v1
kind: Namespace
metadata:
  name: monitoring
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: site-operator
  namespace: sites
  annotations:
    finale.crossplane.io/impersonate: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: site-operator
rules:
  - {apiGroups: [web.example.com], resources: [sites], verbs: [get]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: site-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: site-operator}
subjects:
  - {kind: ServiceAccount, namespace: sites, name: site-operator}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: scrape
  namespace: monitoring
data:
  namespaces: |
    gateway
