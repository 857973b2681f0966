{{- define "seine.natsContainer" -}}
command: [nats-server, --config, /etc/seine/nats.conf]
# The server reads its whole store before it answers.
startupProbe:
  httpGet: {path: /healthz, port: monitoring}
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 300
livenessProbe:
  httpGet: {path: "/healthz?js-enabled-only=true", port: monitoring}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: "/healthz?js-server-only=true", port: monitoring}
  periodSeconds: 5
  timeoutSeconds: 5
{{- end }}

{{- if .Values.nats.enabled }}
{{- $ports := dict "client" 4222 "monitoring" 8222 }}
{{- $container := include "seine.natsContainer" . }}
{{- include "seine.server" (dict "root" . "component" "nats" "user" 1000 "ports" $ports "container" $container) }}
{{- end }}
