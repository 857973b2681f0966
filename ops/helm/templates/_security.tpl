{{/* What the restricted Pod Security profile asks for, and a little more. */}}

{{/* This takes a dict of `user`, and optionally `seccompProfile`. */}}
{{- define "seine.podSecurity" -}}
automountServiceAccountToken: false
{{- /* A Service named seine-… would give every container variables named SEINE_…, as Seine's settings are. */}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ .user }}
  runAsGroup: {{ .user }}
  fsGroup: {{ .user }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    {{- if .seccompProfile }}
    type: Localhost
    localhostProfile: {{ .seccompProfile | quote }}
    {{- else }}
    type: RuntimeDefault
    {{- end }}
{{- end }}

{{- define "seine.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}
