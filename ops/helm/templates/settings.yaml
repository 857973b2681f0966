apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "seine.metadata" (dict "root" . "component" "settings") | nindent 2 }}
data:
  pipeline.toml: |
    # Helm writes this from the value `settings`.
    {{- include "seine.pipelineToml" . | trim | nindent 4 }}
