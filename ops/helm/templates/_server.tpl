{{/*
A server that the chart brings: its settings from files/, a Service, and one pod with a volume at /data.
This takes a dict of `root`, `component`, `user`, `ports` by their names, and `container`, which is YAML.
*/}}
{{- define "seine.server" -}}
{{- $values := .root.Values }}
{{- $own := get $values .component }}
{{- $name := printf "%s-%s" (include "seine.name" .root) .component }}
{{- $settings := .root.Files.Get (printf "files/%s.conf" .component) -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "seine.metadata" . | nindent 2 }}
data:
  {{ .component }}.conf: |
    {{- $settings | trim | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "seine.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "seine.selector" . | nindent 4 }}
  ports:
    {{- range $portName, $port := .ports }}
    - {name: {{ $portName }}, port: {{ $port }}}
    {{- end }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "seine.metadata" . | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ $name }}
  # With the default policy, an upgrade could not replace a pod that has never become ready.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "seine.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "seine.selector" . | nindent 8 }}
      annotations:
        checksum/settings: {{ sha256sum $settings | quote }}
    spec:
      {{- include "seine.podSecurity" (dict "user" .user) | nindent 6 }}
      terminationGracePeriodSeconds: 30
      {{- with $values.imagePullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      {{- with $values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with $values.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      containers:
        - name: {{ .component }}
          image: {{ $own.image | quote }}
          imagePullPolicy: {{ $values.imagePullPolicy }}
          {{- .container | trim | nindent 10 }}
          ports:
            {{- range $portName, $port := .ports }}
            - {name: {{ $portName }}, containerPort: {{ $port }}}
            {{- end }}
          resources: {{ toJson $own.resources }}
          {{- include "seine.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: settings, mountPath: /etc/seine, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: settings
          configMap: {name: {{ $name }}}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $own.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote $own.storage.size }}}
{{- end }}
