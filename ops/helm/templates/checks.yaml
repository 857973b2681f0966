{{- /* Refuses values that contradict each other. values.schema.json refuses those that are wrong by themselves. */ -}}
{{- $values := .Values -}}

{{- /* $plain has what is in `settings`, and $given also what is in `secretSettings`, by names such as nats.url. */ -}}
{{- $plain := dict -}}
{{- range $section, $keys := $values.settings -}}
  {{- range $key, $value := $keys -}}
    {{- if not (kindIs "invalid" $value) -}}
      {{- $_ := set $plain (printf "%s.%s" $section $key) $value -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- $given := deepCopy $plain -}}
{{- range $section, $keys := $values.secretSettings -}}
  {{- range $key, $reference := $keys -}}
    {{- $setting := printf "%s.%s" $section $key -}}
    {{- if hasKey $plain $setting -}}
      {{- fail (printf "%s is in both settings and secretSettings: leave one out" $setting) -}}
    {{- end -}}
    {{- $_ := set $given $setting $reference -}}
  {{- end -}}
{{- end -}}

{{- range $part, $setting := dict "nats" "nats.url" "redis" "redis.url" "archiveVolume" "archive.url" -}}
  {{- $isBrought := (get $values $part).enabled -}}
  {{- if and $isBrought (get $given $setting) -}}
    {{- fail (printf "%s is given, but the chart brings its own: set %s.enabled to false" $setting $part) -}}
  {{- else if not (or $isBrought (get $given $setting)) -}}
    {{- fail (printf "%s.enabled is false, so give %s in settings or secretSettings" $part $setting) -}}
  {{- end -}}
{{- end -}}

{{- range $setting := list "archive.secret_access_key" "archive.session_token" "redis.sentinel_password" "webhooks.secret" -}}
  {{- if get $plain $setting -}}
    {{- fail (printf "settings.%s would be stored in a ConfigMap: move it to secretSettings" $setting) -}}
  {{- end -}}
{{- end -}}
{{- range $setting := list "nats.url" "redis.url" "fetcher.proxy" -}}
  {{- if contains "@" (get $plain $setting | toString) -}}
    {{- fail (printf "settings.%s has credentials, and would be stored in a ConfigMap: move it to secretSettings" $setting) -}}
  {{- end -}}
{{- end -}}

{{- if hasKey $given "telemetry.listen" -}}
  {{- fail "the chart sets telemetry.listen, since the probes use it: leave it out" -}}
{{- end -}}
{{- if and $values.nats.enabled (gt (get $plain "nats.replicas" | int) 1) -}}
  {{- fail "settings.nats.replicas is above 1, but the chart's NATS is one server: bring a cluster of your own" -}}
{{- end -}}
{{- with get $plain "archive.url" -}}
  {{- if not (or (hasPrefix "s3://" (toString .)) $values.extraVolumeMounts) -}}
    {{- fail "settings.archive.url is a folder that no pod has: give s3://BUCKET, or mount it with extraVolumeMounts" -}}
  {{- end -}}
{{- end -}}

{{- $renderer := $values.stages.renderer -}}
{{- if and $renderer.enabled (not $renderer.seccompProfile) (ne (get $plain "renderer.sandbox" | toString) "false") -}}
  {{- fail "Chromium's sandbox cannot start under the default seccomp profile: set stages.renderer.seccompProfile, or set settings.renderer.sandbox to false" -}}
{{- end -}}

{{- if not (or $values.serviceAccount.create $values.serviceAccount.name) -}}
  {{- fail "serviceAccount.create is false, so give serviceAccount.name" -}}
{{- end -}}
{{- if and $values.serviceAccount.annotations (not $values.serviceAccount.create) -}}
  {{- fail "serviceAccount.annotations need serviceAccount.create: annotate your own account yourself" -}}
{{- end -}}

{{- if and $values.networkPolicy.enabled (not (hasKey $values.networkPolicy "allow")) -}}
  {{- if not (and $values.nats.enabled $values.redis.enabled) -}}
    {{- fail "the network policy would keep fetchers from your own NATS or Redis: give rules in networkPolicy.allow, or [] if their addresses are public" -}}
  {{- else if eq (get $plain "fetcher.allow_private" | toString) "true" -}}
    {{- fail "settings.fetcher.allow_private is true, but the network policy forbids private addresses: give rules in networkPolicy.allow" -}}
  {{- end -}}
{{- end -}}

{{- if and $values.keda.enabled (not $values.keda.prometheus.address) -}}
  {{- if not (or $values.nats.enabled $values.keda.nats.monitoringEndpoint) -}}
    {{- fail "KEDA cannot read the lag of your own NATS: set keda.nats.monitoringEndpoint or keda.prometheus.address" -}}
  {{- end -}}
{{- end -}}
{{- range $component, $own := include "seine.components" . | fromYaml -}}
  {{- if include "seine.isScaledByKeda" (dict "root" $ "component" $component) -}}
    {{- if lt (int $own.replicas) 1 -}}
      {{- fail (printf "stages.%s.replicas must be at least 1 with KEDA" $component) -}}
    {{- else if gt (int $own.replicas) (int $own.maxReplicas) -}}
      {{- fail (printf "stages.%s.replicas is above its maxReplicas" $component) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
