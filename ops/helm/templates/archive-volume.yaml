{{- with .Values.archiveVolume }}
{{- if .enabled }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "seine.metadata" (dict "root" $ "component" "archive") | nindent 2 }}
  annotations:
    # The archive outlasts `helm uninstall`, as the servers' volumes do.
    helm.sh/resource-policy: keep
spec:
  accessModes: [{{ .accessMode }}]
  {{- with .storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .storage.size }}}
{{- end }}
{{- end }}
