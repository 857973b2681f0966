{{- $name := include "seine.name" . }}
{{- $values := .Values }}
{{- range $component, $own := include "seine.components" . | fromYaml }}
{{- $this := dict "root" $ "component" $component }}
{{- $isServe := eq $component "serve" }}
{{- $image := $own.image | default $values.image }}
{{- $port := ternary 7700 9100 $isServe }}
{{- $portName := ternary "http" "metrics" $isServe }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "seine.metadata" $this | nindent 2 }}
spec:
  {{- if not (include "seine.isScaledByKeda" $this) }}
  replicas: {{ int $own.replicas }}
  {{- end }}
  # An old pod stops only when a new one is ready, and has stayed up long enough to have opened the archive.
  minReadySeconds: 3
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels:
      {{- include "seine.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "seine.selector" $this | nindent 8 }}
        {{- with $values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        {{- $annotations := dict "prometheus.io/scrape" "true" "prometheus.io/port" (toString $port) }}
        {{- /* Seine reads its settings only at its start, so a change must replace the pods. */}}
        {{- $_ := set $annotations "checksum/settings" (include "seine.pipelineToml" $ | sha256sum) }}
        {{- mergeOverwrite $annotations $values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "seine.serviceAccountName" $ | quote }}
      {{- include "seine.podSecurity" (dict "user" 10001 "seccompProfile" $own.seccompProfile) | nindent 6 }}
      terminationGracePeriodSeconds: 20
      {{- if eq $component "renderer" }}
      # The processes of a browser that was ended need a parent that collects them. The pod's pause process does.
      shareProcessNamespace: true
      {{- end }}
      {{- with $values.imagePullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      {{- with $own.nodeSelector | default $values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with $own.tolerations | default $values.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      {{- if include "seine.isOnOneNode" $ }}
      # Only one node at a time can mount the archive's volume.
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  {{- include "seine.releaseSelector" $ | nindent 18 }}
                matchExpressions:
                  - {key: app.kubernetes.io/component, operator: NotIn, values: [nats, redis]}
      {{- else }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "seine.selector" $this | nindent 14 }}
      {{- end }}
      {{- if or $values.nats.enabled $values.redis.enabled }}
      # Seine exits if a server is missing at its start, and Kubernetes would wait longer before each restart.
      initContainers:
        - name: wait-for-servers
          image: {{ $image | quote }}
          imagePullPolicy: {{ $values.imagePullPolicy }}
          command:
            - bash
            - -c
            - |
              trap 'exit 1' TERM
              for server; do
                until timeout 2 bash -c ": </dev/tcp/$server" 2>/dev/null; do
                  echo "waiting for $server"
                  sleep 1
                done
              done
            - wait-for-servers
            {{- if $values.nats.enabled }}
            - {{ $name }}-nats/4222
            {{- end }}
            {{- if $values.redis.enabled }}
            - {{ $name }}-redis/6379
            {{- end }}
          resources: {{ toJson $own.resources }}
          {{- include "seine.containerSecurity" $ | nindent 10 }}
      {{- end }}
      containers:
        - name: {{ $component }}
          image: {{ $image | quote }}
          imagePullPolicy: {{ $values.imagePullPolicy }}
          {{- if $isServe }}
          command: [seine, serve, --listen, "0.0.0.0:{{ $port }}"]
          # The Service goes on sending requests for a moment after the pod is told to stop.
          lifecycle:
            preStop:
              exec: {command: [sleep, "3"]}
          {{- else }}
          command: [seine-{{ $component }}]
          {{- end }}
          workingDir: /tmp
          env:
            {{- include "seine.env" $this | nindent 12 }}
          ports:
            - {name: {{ $portName }}, containerPort: {{ $port }}}
          startupProbe:
            httpGet: {path: /healthz, port: {{ $portName }}}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          # This does not ask NATS or Redis, since a stage waits out their outages by itself.
          livenessProbe:
            httpGet: {path: /healthz, port: {{ $portName }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: {{ $portName }}}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson $own.resources }}
          {{- include "seine.containerSecurity" $ | nindent 10 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: settings, mountPath: /etc/seine, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if $values.archiveVolume.enabled }}
            - {name: archive, mountPath: /var/lib/seine}
            {{- end }}
            {{- with $values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: settings
          configMap: {name: {{ $name }}-settings}
        - name: tmp
          emptyDir: {}
        {{- if $values.archiveVolume.enabled }}
        - name: archive
          persistentVolumeClaim: {claimName: {{ $name }}-archive}
        {{- end }}
        {{- with $values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
