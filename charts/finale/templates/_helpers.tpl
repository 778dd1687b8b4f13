{{/* As with `finale install`, the namespace names the instance. */}}
{{- define "finale.labels" -}}
{app.kubernetes.io/name: finale, app.kubernetes.io/instance: {{ quote .Release.Namespace }}}
{{- end }}
