# The provider's image. Required.
image: ""

# These are the flags of `finale install`.

# Serve only this namespace, and have no rights in any other. Empty for the whole cluster.
watchNamespace: ""
# With watchNamespace, more namespaces whose Secrets it may read, for a ClusterProviderConfig's credentials.
secretNamespaces: []
# How many pods share the objects, and how many more wait to take over.
replicas: 1
standbys: 0
# What deleting an object does if neither it nor its namespace says: delete or retain.
deletionPolicy: delete
# Heed the annotation finale.crossplane.io/deletion-policy on namespaces.
namespacePolicy: false
# Let it impersonate the ServiceAccounts of the namespaces that it serves, as DependentSets need.
dependentSets: false
# Let it run playbooks in Jobs, and so act as any ServiceAccount of its own namespace and those that it serves.
jobs: false
# Leave the CRDs, which all instances share, to someone else.
skipCrds: false
# Upgrade although the new values strand objects, stop retaining them or take their rights away.
force: false
# How long runs have to finish after SIGTERM. The pod's termination grace period follows it.
shutdownGraceSeconds: 15
# More flags for the provider, such as --timeout=1h.
extraArgs: []

# These go into the pod or its ServiceAccount as they are.

resources:
  requests:
    cpu: 100m
    memory: 640Mi
imagePullSecrets: []
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podAnnotations: {}
serviceAccountAnnotations: {}
