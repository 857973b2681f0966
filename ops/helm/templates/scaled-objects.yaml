{{- $name := include "seine.name" . }}
{{- $keda := .Values.keda }}
{{- $inputs := .Files.Get "files/inputs.yaml" | fromYaml }}
{{- $shards := (.Values.settings.nats | default dict).shards | default 1 | int }}
{{- $endpoint := $keda.nats.monitoringEndpoint | default (printf "%s-nats.%s.svc:8222" $name .Release.Namespace) }}
{{- $matchers := $keda.prometheus.matchers | default (printf "namespace=%q" .Release.Namespace) }}
{{- range $component, $own := include "seine.components" . | fromYaml }}
{{- $this := dict "root" $ "component" $component }}
{{- if include "seine.isScaledByKeda" $this }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "seine.metadata" $this | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ $name }}-{{ $component }}
  minReplicaCount: {{ int $own.replicas }}
  maxReplicaCount: {{ int $own.maxReplicas }}
  triggers:
    {{- if $keda.prometheus.address }}
    # Every scheduler reports the same gauges, each of which covers all shards.
    - type: prometheus
      metadata:
        serverAddress: {{ quote $keda.prometheus.address }}
        query: {{ printf "max(seine_lag_messages{consumer=%q,%s})" $component $matchers | quote }}
        threshold: {{ int $own.lagPerReplica | quote }}
        # A query that matches nothing should show as an error, and not as no lag.
        ignoreNullValues: "false"
    {{- else }}
    # KEDA follows the trigger that asks for the most. Messages are spread evenly, so each shard has a share of the lag.
    {{- range $stream := get $inputs.stages $component }}
    {{- $count := ternary $shards 1 (has $stream $inputs.sharded) }}
    {{- range $shard := until $count }}
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: {{ quote $endpoint }}
        useHttps: {{ quote $keda.nats.useHttps }}
        account: {{ quote $keda.nats.account }}
        stream: SEINE_{{ $stream }}{{ if $shard }}_{{ $shard }}{{ end }}
        consumer: {{ $component }}
        lagThreshold: {{ divf $own.lagPerReplica $count | ceil | int | quote }}
    {{- end }}
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
