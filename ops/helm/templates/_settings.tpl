{{/* Seine's settings, as a file and as variables. */}}

{{- define "seine.pipelineToml" -}}
{{- range $section, $keys := .Values.settings }}
[{{ $section }}]
{{- range $key, $value := $keys }}
{{- if not (kindIs "invalid" $value) }}
{{ $key }} = {{ include "seine.tomlValue" $value }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/*
Helm reads every number in a values file as a float, and `toToml` writes it as one, which Seine refuses for a count.
JSON writes a whole number without a point, and its strings and booleans are valid TOML too.
*/}}
{{- define "seine.tomlValue" -}}
{{- $parts := list -}}
{{- if kindIs "map" . -}}
  {{- range $key, $value := . -}}
    {{- if not (kindIs "invalid" $value) -}}
      {{- $parts = append $parts (printf "%s = %s" (toRawJson $key) (include "seine.tomlValue" $value)) -}}
    {{- end -}}
  {{- end -}}
  {{- printf "{%s}" (join ", " $parts) -}}
{{- else if kindIs "slice" . -}}
  {{- range . -}}
    {{- $parts = append $parts (include "seine.tomlValue" .) -}}
  {{- end -}}
  {{- printf "[%s]" (join ", " $parts) -}}
{{- else -}}
  {{- toRawJson . -}}
{{- end -}}
{{- end }}

{{- define "seine.env" -}}
{{- $values := .root.Values -}}
{{- $name := include "seine.name" .root -}}
- {name: SEINE_CONFIG, value: /etc/seine/pipeline.toml}
{{- if ne .component "serve" }}
- {name: SEINE_TELEMETRY__LISTEN, value: "0.0.0.0:9100"}
{{- else if $values.serve.token }}
- name: SEINE_TOKEN
  valueFrom:
    secretKeyRef: {{ toJson $values.serve.token }}
{{- end }}
{{- if $values.nats.enabled }}
- {name: SEINE_NATS__URL, value: "nats://{{ $name }}-nats:4222"}
{{- end }}
{{- if $values.redis.enabled }}
- {name: SEINE_REDIS__URL, value: "redis://{{ $name }}-redis:6379"}
{{- end }}
{{- if $values.archiveVolume.enabled }}
{{- /* The volume's root may have a lost+found that Seine cannot read. */}}
- {name: SEINE_ARCHIVE__URL, value: /var/lib/seine/archive}
{{- end }}
{{- range $section, $keys := $values.secretSettings }}
{{- range $key, $reference := $keys }}
- name: {{ printf "SEINE_%s__%s" $section $key | upper }}
  valueFrom:
    secretKeyRef: {{ toJson $reference }}
{{- end }}
{{- end }}
{{- with $values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}
