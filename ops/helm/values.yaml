# docs/kubernetes.md explains the chart. A value that is not listed here is refused.

# No image of Seine is published. This is the name that `docker compose build` gives yours.
image: seine:local
imagePullPolicy: IfNotPresent
# For example: [{name: registry}]
imagePullSecrets: []

# Any setting of pipeline.toml, by section. A change replaces the pods of all stages.
#   settings:
#     fetcher: {timeout: 10s}
#     quota: {pages_a_day: 1000000}
settings: {}

# Settings whose values are in Secrets of yours, in the release's namespace.
#   secretSettings:
#     redis:
#       url: {name: seine, key: redis-url}
secretSettings: {}

# Each stage is one Deployment. With KEDA, `replicas` is the least number and `maxReplicas` the greatest, and a stage
# gets one replica for every `lagPerReplica` messages that wait for it. A stage may also have a `nodeSelector` and
# `tolerations` of its own.
stages:
  scheduler:
    replicas: 1
    resources:
      requests: {cpu: 50m, memory: 64Mi}
      limits: {memory: 1Gi}
  politeness:
    replicas: 1
    maxReplicas: 4
    lagPerReplica: 200
    resources:
      requests: {cpu: 50m, memory: 64Mi}
      limits: {memory: 1Gi}
  fetcher:
    replicas: 1
    maxReplicas: 8
    lagPerReplica: 100
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      # This holds fetcher.max_memory and the idle connections.
      limits: {memory: 2Gi}
  parser:
    replicas: 1
    maxReplicas: 8
    lagPerReplica: 100
    resources:
      requests: {cpu: 100m, memory: 128Mi}
      # Each thread can take parser.pdf_memory, so on large nodes set parser.threads too.
      limits: {memory: 2Gi}
  dedup:
    replicas: 1
    maxReplicas: 4
    lagPerReplica: 200
    resources:
      requests: {cpu: 50m, memory: 64Mi}
      limits: {memory: 1Gi}
  archiver:
    replicas: 1
    # KEDA scales the archiver only with keda.prometheus.address.
    maxReplicas: 4
    lagPerReplica: 200
    resources:
      requests: {cpu: 50m, memory: 256Mi}
      limits: {memory: 2Gi}
  # Only jobs that render or audit need it.
  renderer:
    enabled: false
    image: seine-renderer:local
    # Chromium's sandbox needs ops/docker/renderer-seccomp.json on the nodes. This is its path there, from the
    # kubelet's seccomp folder. To do without it, set settings.renderer.sandbox to false.
    seccompProfile: ""
    replicas: 1
    maxReplicas: 4
    lagPerReplica: 16
    resources:
      requests: {cpu: 250m, memory: 1Gi}
      # This holds renderer.tabs times renderer.max_memory, and an audit.
      limits: {memory: 3Gi}

# The HTTP API and the console.
serve:
  replicas: 1
  # The Secret that has the API's token, as {name: seine, key: token}. Without it, Seine makes a token and logs it.
  token: {}
  service:
    type: ClusterIP
    port: 7700
    annotations: {}
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 2Gi}

# One NATS server without a password. For your own, turn this off and give nats.url in settings or secretSettings.
nats:
  enabled: true
  image: nats:2.15.1-alpine
  storage:
    # Full streams take about 2 GiB, and each further shard about 1.2 GiB.
    size: 8Gi
    # An empty name means the cluster's default class.
    className: ""
  resources:
    requests: {cpu: 100m, memory: 512Mi}

# One Redis server without a password. For your own, turn this off and give redis.url in settings or secretSettings.
redis:
  enabled: true
  image: redis:7.4.7-alpine
  storage:
    size: 8Gi
    className: ""
  # There is no limit, since a Redis that is killed at one needs as much memory to start again.
  resources:
    requests: {cpu: 100m, memory: 256Mi}

# The archive as a folder on one volume. For a bucket, turn this off and set settings.archive.url.
archiveVolume:
  enabled: true
  # With ReadWriteOnce, all of Seine's pods run on one node. With ReadWriteMany, they may run anywhere.
  accessMode: ReadWriteOnce
  storage:
    size: 20Gi
    className: ""

serviceAccount:
  create: true
  # An empty name means the release's.
  name: ""
  # For example: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/seine"}
  annotations: {}

# How many pods of one Deployment a drain may evict at once.
disruptionBudget:
  enabled: true
  maxUnavailable: 1

# Scales the stages on their lag. KEDA must be installed already.
keda:
  enabled: false
  # Where KEDA runs. The network policy lets that namespace reach the monitoring port of the chart's NATS.
  namespace: keda
  # KEDA reads the lag from NATS's monitoring port, unless Prometheus is given below.
  nats:
    # For your own NATS, as host:port.
    monitoringEndpoint: ""
    account: $G
    useHttps: false
  # A Prometheus that scrapes the schedulers.
  prometheus:
    # For example: http://prometheus.monitoring:9090
    address: ""
    # The label matchers that pick this release's series. An empty value means namespace="<the release's>".
    matchers: ""

# Keeps fetchers and renderers off private addresses, and other pods off the chart's NATS and Redis.
networkPolicy:
  enabled: true
  # The peers that are asked for names, on port 53.
  dns:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: kube-system}
      podSelector:
        matchLabels: {k8s-app: kube-dns}
  # Ranges to keep them off besides the private ones, if your pods, Services or nodes have public addresses.
  deny: []
  # Egress rules for whatever private they need: your own NATS, Redis, S3 service, proxy or sites. With your own NATS
  # or Redis, or with fetcher.allow_private, this must be set. Set it to [] if all are at public addresses.
  # allow:
  #   - to: [{ipBlock: {cidr: 10.0.5.0/24}}]
  #     ports: [{port: 6379}]

# These apply to the stages and `serve`. The last two also apply to the chart's NATS and Redis.
podAnnotations: {}
podLabels: {}
extraEnv: []
# For files that settings name, such as a blocklist or a certificate.
extraVolumes: []
extraVolumeMounts: []
nodeSelector: {}
tolerations: []
