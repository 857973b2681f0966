{{- define "seine.redisContainer" -}}
command: [redis-server, /etc/seine/redis.conf]
startupProbe:
  # While it loads its files, the answer is an error, yet the exit status is 0.
  exec: &answers {command: [sh, -c, "redis-cli ping | grep -q PONG"]}
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 300
livenessProbe:
  tcpSocket: {port: client}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  exec: *answers
  periodSeconds: 5
  timeoutSeconds: 5
{{- end }}

{{- if .Values.redis.enabled }}
{{- $ports := dict "client" 6379 }}
{{- $container := include "seine.redisContainer" . }}
{{- include "seine.server" (dict "root" . "component" "redis" "user" 999 "ports" $ports "container" $container) }}
{{- end }}
