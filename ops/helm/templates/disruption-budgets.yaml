{{- if .Values.disruptionBudget.enabled }}
{{- range $component, $_ := include "seine.components" . | fromYaml }}
{{- $this := dict "root" $ "component" $component }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "seine.metadata" $this | nindent 2 }}
spec:
  {{- if include "seine.isOnOneNode" $ }}
  # No pod can start on another node until all have left the archive's, so a lower figure would block a drain for good.
  maxUnavailable: 100%
  {{- else }}
  maxUnavailable: {{ toJson $.Values.disruptionBudget.maxUnavailable }}
  {{- end }}
  # While NATS or Redis is down no pod is ready, which should not hold up a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "seine.selector" $this | nindent 6 }}
{{- end }}
{{- end }}
