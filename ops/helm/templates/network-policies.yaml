{{- $values := .Values }}
{{- $policy := $values.networkPolicy }}
{{- if $policy.enabled }}
{{- $servers := dict }}
{{- if $values.nats.enabled }}{{ $_ := set $servers "nats" 4222 }}{{ end }}
{{- if $values.redis.enabled }}{{ $_ := set $servers "redis" 6379 }}{{ end }}
# Only these two stages connect to addresses that a crawled site chooses. The renderer does so for audits.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "seine.metadata" (dict "root" . "component" "crawling") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "seine.releaseSelector" . | nindent 6 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [fetcher, renderer]}
  policyTypes: [Egress]
  egress:
    - to: {{ toJson $policy.dns }}
      ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    {{- range $server, $port := $servers }}
    - to:
        - podSelector:
            matchLabels:
              {{- include "seine.selector" (dict "root" $ "component" $server) | nindent 14 }}
      ports:
        - {port: {{ $port }}, protocol: TCP}
    {{- end }}
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except:
              - 0.0.0.0/8
              - 10.0.0.0/8
              - 100.64.0.0/10
              - 127.0.0.0/8
              # Azure's nodes have their platform's services at this public address.
              - 168.63.129.16/32
              - 169.254.0.0/16
              - 172.16.0.0/12
              - 192.0.0.0/24
              - 192.168.0.0/16
              - 198.18.0.0/15
              - 224.0.0.0/3
              {{- range $policy.deny }}
              {{- if not (contains ":" .) }}
              - {{ quote . }}
              {{- end }}
              {{- end }}
        - ipBlock:
            cidr: "::/0"
            except:
              - "fc00::/7"
              - "fe80::/10"
              - "ff00::/8"
              {{- range $policy.deny }}
              {{- if contains ":" . }}
              - {{ quote . }}
              {{- end }}
              {{- end }}
    {{- with $policy.allow }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- range $server, $port := $servers }}
{{- $this := dict "root" $ "component" $server }}
---
# The server has no password, so only the release's pods may connect.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "seine.metadata" $this | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "seine.selector" $this | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              {{- include "seine.releaseSelector" $ | nindent 14 }}
      ports:
        - {port: {{ $port }}, protocol: TCP}
    {{- if and (eq $server "nats") $values.keda.enabled (not $values.keda.prometheus.address) }}
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ quote $values.keda.namespace }}}
      ports:
        - {port: 8222, protocol: TCP}
    {{- end }}
{{- end }}
{{- end }}
