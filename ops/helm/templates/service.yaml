{{- $this := dict "root" . "component" "serve" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "seine.metadata" $this | nindent 2 }}
  {{- with .Values.serve.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .Values.serve.service.type }}
  selector:
    {{- include "seine.selector" $this | nindent 4 }}
  ports:
    - {name: http, port: {{ int .Values.serve.service.port }}, targetPort: http}
