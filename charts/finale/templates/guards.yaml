{{- /* The refusals of `finale install`. Without a cluster, as in `helm template`, a lookup finds nothing. */}}
{{- $namespace := .Release.Namespace }}
{{- $watched := .Values.watchNamespace }}

{{- if and .Values.secretNamespaces (not $watched) }}
  {{- fail "secretNamespaces needs watchNamespace: an instance for the whole cluster can read every Secret already" }}
{{- end }}
{{- range .Values.extraArgs }}
  {{- $flag := splitList "=" . | first }}
  {{- if regexMatch "^--((watch-|lease-)?namespace|replicas|(deletion|namespace)-policy|work-dir|metrics-bind-address|shutdown-grace)$" $flag }}
    {{- fail (print $flag " cannot be in extraArgs, since the manifests depend on it; `helm show values` lists what can be set") }}
  {{- end }}
{{- end }}

{{- $crds := dict }}
{{- range list "ansibleruns.ansible.crossplane.io" "ansibleruns.ansible.m.crossplane.io" "dependentsets.finale.m.crossplane.io" "providerconfigs.ansible.crossplane.io" }}
  {{- $crd := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" . }}
  {{- $_ := set $crds . $crd }}
  {{- range dig "metadata" "ownerReferences" list $crd }}
    {{- if and .controller (hasPrefix "pkg.crossplane.io/" .apiVersion) }}
      {{- fail (print "Crossplane's " .kind " " .name " already serves these objects. Set spec.package of its Provider to Finale's package instead") }}
    {{- end }}
  {{- end }}
{{- end }}

{{- range (lookup "apps/v1" "Deployment" "" "").items }}
{{- if and (eq .metadata.name "finale") (eq (dig "labels" "app.kubernetes.io/instance" "" .metadata) .metadata.namespace) }}
  {{- $args := "" }}
  {{- range .spec.template.spec.containers }}
    {{- if eq .name "finale" }}{{ $args = print (join " " .args | replace "=" " ") " " }}{{ end }}
  {{- end }}
  {{- $scope := regexFind "--watch-namespace [^ ]+" $args | trimPrefix "--watch-namespace " }}

  {{- if ne .metadata.namespace $namespace }}
    {{- if or (not $scope) (not $watched) (eq $scope $watched) }}
      {{- fail (print "the instance in namespace " .metadata.namespace " already serves " ($scope | default "the whole cluster") ", and two must not serve one object. Give each its own watchNamespace") }}
    {{- end }}
  {{- else if not $.Values.force }}
    {{- $advice := ". Set it again, or drop it with force=true" }}
    {{- if and (contains "--deletion-policy retain " $args) (ne $.Values.deletionPolicy "retain") }}
      {{- fail (print "the instance runs with deletionPolicy=retain, and without it may tear down what it now retains" $advice) }}
    {{- end }}
    {{- if and (contains "--namespace-policy " $args) (not $.Values.namespacePolicy) }}
      {{- fail (print "the instance runs with namespacePolicy, and without it may tear down what it now retains" $advice) }}
    {{- end }}

    {{- $role := print "finale:" $namespace }}
    {{- $rules := "" }}
    {{- range list (list "ClusterRole" "" $role) (list "ClusterRole" "" (print $role ":watched")) (list "Role" $namespace $role) }}
      {{- $rules = print $rules (lookup "rbac.authorization.k8s.io/v1" (index . 0) (index . 1) (index . 2)).rules }}
    {{- end }}
    {{- $dropped := dict
      "AnsibleRun" (and (contains "pods/exec" $rules) (not $.Values.jobs) "jobs")
      "DependentSet" (and (contains "impersonate" $rules) (not $.Values.dependentSets) "dependentSets") }}
    {{- $narrows := and $watched (ne $watched $scope) }}
    {{- range $crd := $crds }}
    {{- $kind := dig "spec" "names" "kind" "" $crd }}
    {{- if and (hasKey $dropped $kind) (or $narrows (get $dropped $kind)) (or (not $scope) (eq $crd.spec.scope "Namespaced")) }}
      {{- range (lookup (print $crd.spec.group "/v1alpha1") $kind $scope "").items }}
      {{- if has "finalizer.managedresource.crossplane.io" (.metadata.finalizers | default list) }}
        {{- $object := print $kind " " (list .metadata.namespace .metadata.name | compact | join "/") }}
        {{- if and $narrows (ne $watched (.metadata.namespace | default "")) }}
          {{- fail (print "with this watchNamespace, no provider would be left to tear down " $object ". Delete it first, or leave it with force=true") }}
        {{- end }}
        {{- with get $dropped $kind }}
          {{- fail (print "the instance has the rights of " . ", and without them may be unable to tear down " $object $advice) }}
        {{- end }}
      {{- end }}
      {{- end }}
    {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
