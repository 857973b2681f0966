{{/* Names and labels. A template that is about one component takes a dict of `root` and `component`. */}}

{{/* The length leaves room for a component, and for the hash that a StatefulSet puts into a label. */}}
{{- define "seine.name" -}}
{{- $name := ternary .Release.Name (printf "%s-seine" .Release.Name) (contains "seine" .Release.Name) -}}
{{- if gt (len $name) 40 -}}
{{- $name = printf "%s-%s" (trunc 33 $name | trimSuffix "-") (sha256sum $name | trunc 6) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{- define "seine.serviceAccountName" -}}
{{- .Values.serviceAccount.name | default (include "seine.name" .) -}}
{{- end }}

{{- define "seine.releaseSelector" -}}
app.kubernetes.io/name: seine
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "seine.selector" -}}
{{ include "seine.releaseSelector" .root }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{- define "seine.labels" -}}
{{ include "seine.selector" . }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .root.Chart.Name .root.Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "seine.metadata" -}}
name: {{ include "seine.name" .root }}-{{ .component }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "seine.labels" . | nindent 2 }}
{{- end }}

{{/* The values of each component that runs Seine, by its name, as YAML. */}}
{{- define "seine.components" -}}
{{- $components := dict "serve" .Values.serve -}}
{{- range $name, $stage := .Values.stages -}}
{{- if or (ne $name "renderer") $stage.enabled -}}
{{- $_ := set $components $name $stage -}}
{{- end -}}
{{- end -}}
{{- toYaml $components -}}
{{- end }}

{{/* Whether KEDA sets the component's replicas. The answer is "true" or empty. */}}
{{- define "seine.isScaledByKeda" -}}
{{- $keda := .root.Values.keda -}}
{{- $hasLag := not (has .component (list "scheduler" "serve")) -}}
{{- /* NATS's figure includes what an archiver holds in its open segment, and so is high even when nothing waits. */ -}}
{{- $isLagKnown := or $keda.prometheus.address (ne .component "archiver") -}}
{{- if and $keda.enabled $hasLag $isLagKnown -}}true{{- end -}}
{{- end }}

{{/* Whether the archive's volume holds all of Seine's pods on one node. The answer is "true" or empty. */}}
{{- define "seine.isOnOneNode" -}}
{{- if and .Values.archiveVolume.enabled (eq .Values.archiveVolume.accessMode "ReadWriteOnce") -}}true{{- end -}}
{{- end }}
