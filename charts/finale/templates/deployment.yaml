{{- /* src/cli/install/manifests.rs says why each field is as it is. */}}
{{- $labels := include "finale.labels" . }}
{{- $grace := int .Values.shutdownGraceSeconds }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: finale
  namespace: {{ quote .Release.Namespace }}
  labels: {{ $labels }}
spec:
  replicas: {{ add .Values.replicas .Values.standbys }}
  selector:
    matchLabels: {{ $labels }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels: {{ $labels }}
      annotations: {{ mergeOverwrite (dict "prometheus.io/scrape" "true" "prometheus.io/port" "8080") (.Values.podAnnotations | default dict) | toJson }}
    spec:
      serviceAccountName: finale
      terminationGracePeriodSeconds: {{ add $grace 25 }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 2000
        runAsGroup: 2000
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ $labels }}
      {{- range $field, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with $value }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: finale
          image: {{ required "set image to the provider's image, as REGISTRY/NAME:TAG" .Values.image | quote }}
          args:
            - --replicas={{ int .Values.replicas }}
            {{- with .Values.watchNamespace }}
            - --watch-namespace={{ . }}
            {{- end }}
            {{- if eq .Values.deletionPolicy "retain" }}
            - --deletion-policy=retain
            {{- end }}
            {{- if .Values.namespacePolicy }}
            - --namespace-policy
            {{- end }}
            {{- if ne $grace 15 }}
            - --shutdown-grace={{ $grace }}s
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ replace "$" "$$" . | toJson }}
            {{- end }}
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - {name: FINALE_REVIEW_RIGHTS, value: "true"}
          ports:
            - {name: metrics, containerPort: 8080, protocol: TCP}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 3
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ .Values.resources | default dict | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: work, mountPath: /ansibleDir}
            - {name: tmp, mountPath: /tmp}
            - {name: home, mountPath: /home/ansible}
      volumes:
        - {name: work, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - {name: home, emptyDir: {}}
