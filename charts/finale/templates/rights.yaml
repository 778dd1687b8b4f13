{{- /* The rules of src/cli/install/rights.rs, in its order. A rule is "GROUP RESOURCE VERB...", and the core group is "-". */}}
{{- $namespace := .Release.Namespace }}
{{- $watched := .Values.watchNamespace }}
{{- $home := print "in " $namespace }}
{{- $served := empty $watched | ternary "everywhere" (eq $watched $namespace | ternary $home "watched") }}

{{- $managed := list "ansible.m.crossplane.io ansibleruns" "finale.m.crossplane.io dependentsets" }}
{{- $configs := list "ansible.m.crossplane.io providerconfigs" }}
{{- $usages := list "ansible.m.crossplane.io providerconfigusages" }}
{{- $grants := list
  (list "everywhere" "apiextensions.k8s.io customresourcedefinitions get list watch")
  (list $home "coordination.k8s.io leases get list create update") }}
{{- if not $watched }}
  {{- $managed = prepend $managed "ansible.crossplane.io ansibleruns" }}
  {{- $configs = concat (list "ansible.crossplane.io providerconfigs") $configs (list "ansible.m.crossplane.io clusterproviderconfigs") }}
  {{- $usages = prepend $usages "ansible.crossplane.io providerconfigusages" }}
  {{- $grants = append $grants (list "everywhere" "coordination.k8s.io leases list watch") }}
{{- end }}
{{- $grants = append $grants (list $home "- secrets get list watch create update delete") }}
{{- $grants = append $grants (list $served "- secrets get create update delete" "- configmaps get list watch" "- events get create patch") }}
{{- range .Values.secretNamespaces }}
  {{- $grants = append $grants (list (print "in " .) "- secrets get") }}
{{- end }}
{{- range $managed }}
  {{- $grants = append $grants (list $served (print . " get list watch create patch") (print . "/status update") (print . "/finalizers update")) }}
{{- end }}
{{- range $configs }}
  {{- $grants = append $grants (list $served (print . " get list watch patch") (print . "/status patch")) }}
{{- end }}
{{- range $usages }}
  {{- $grants = append $grants (list $served (print . " get list watch create update")) }}
{{- end }}
{{- if $watched }}
  {{- $grants = append $grants (list "everywhere" "ansible.m.crossplane.io clusterproviderconfigs get") }}
{{- end }}
{{- if eq $served "watched" }}
  {{- $grants = append $grants (list $served "rbac.authorization.k8s.io rolebindings get list watch patch") }}
{{- end }}
{{- if or (eq $served "watched") .Values.namespacePolicy .Values.dependentSets }}
  {{- $grants = append $grants (list $served "- namespaces get") }}
{{- end }}
{{- if .Values.dependentSets }}
  {{- $grants = append $grants (list $served "- serviceaccounts get impersonate") }}
{{- end }}
{{- if .Values.jobs }}
  {{- range eq $served "watched" | ternary (list $served $home) (list $served) }}
    {{- $grants = append $grants (list . "batch jobs get list create delete" "- pods get list watch" "- pods/exec get create" "- events list" "- serviceaccounts get") }}
  {{- end }}
{{- end }}

{{- $places := dict }}
{{- range $grants }}
  {{- $_ := concat (get $places (first .) | default list) (rest .) | set $places (first .) }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: finale
  namespace: {{ quote $namespace }}
  labels: {{ include "finale.labels" . }}
  {{- with .Values.serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- range $place, $rules := $places }}
{{- $name := print "finale:" $namespace (eq $place "watched" | ternary ":watched" "") }}
{{- $kind := hasPrefix "in " $place | ternary "Role" "ClusterRole" }}
{{- $within := eq $place "watched" | ternary $watched (trimPrefix "in " $place) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- if eq $kind "Role" }}
  namespace: {{ quote $within }}
  {{- end }}
  labels: {{ include "finale.labels" $ }}
rules:
  {{- range $rules }}
  {{- $words := splitList " " . }}
  - apiGroups: [{{ first $words | trimPrefix "-" | quote }}]
    resources: [{{ index $words 1 }}]
    verbs: [{{ slice $words 2 | join ", " }}]
    {{- if has "rolebindings" $words }}
    resourceNames: [{{ quote $name }}]
    {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ eq $place "everywhere" | ternary "ClusterRoleBinding" "RoleBinding" }}
metadata:
  name: {{ $name }}
  {{- if ne $place "everywhere" }}
  namespace: {{ quote $within }}
  {{- end }}
  labels: {{ include "finale.labels" $ }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ quote $namespace }}, name: finale}
{{- end }}
