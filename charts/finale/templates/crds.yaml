{{- /* Helm never upgrades what is in crds/. Each has the annotation that keeps it at an uninstall. */}}
{{- if not .Values.skipCrds }}
{{ .Files.Get "crds.yaml" | required "crds.yaml is empty or missing; copy package/crds/crds.yaml there" }}
{{- end }}
