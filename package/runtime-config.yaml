# Crossplane names a provider's account after its revision. This fixes the name, so that rbac.yaml and
# rbac-jobs.yaml can bind it. Select it in the Provider: spec.runtimeConfigRef.name: finale
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: finale
spec:
  serviceAccountTemplate:
    metadata:
      name: finale
