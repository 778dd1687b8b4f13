# Two primaries, each with a dependent in another namespace, where an owner reference cannot reach. They are Services
# here, and may be of any kind. Deleting one deletes its set. Both claim one line, which goes with the last of them.
# Delete the sets before the rest: their deletion needs the account's rights.
#
# First, what the cluster has already.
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
  - {apiGroups: [""], resources: [services], verbs: [get]}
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
---
apiVersion: v1
kind: Service
metadata:
  name: blog
  namespace: sites
spec:
  selector: {site: blog}
  ports: [{port: 80}]
---
apiVersion: finale.m.crossplane.io/v1alpha1
kind: DependentSet
metadata:
  name: blog
  namespace: sites
spec:
  forProvider:
    serviceAccountName: site-operator
    owner: {apiVersion: v1, kind: Service, name: blog}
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
apiVersion: v1
kind: Service
metadata:
  name: docs
  namespace: sites
spec:
  selector: {site: docs}
  ports: [{port: 80}]
---
apiVersion: finale.m.crossplane.io/v1alpha1
kind: DependentSet
metadata:
  name: docs
  namespace: sites
spec:
  forProvider:
    serviceAccountName: site-operator
    owner: {apiVersion: v1, kind: Service, name: docs}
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
