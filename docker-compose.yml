# The whole pipeline on one machine. docs/deployment.md explains it, and .env.example lists its variables.
#
#   docker compose up -d --wait
#   docker compose exec serve seine crawl https://example.com/
name: seine

x-service: &service
  restart: unless-stopped
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "3" }

x-health: &health
  interval: 5s
  timeout: 5s
  retries: 6
  # A server reads its whole store before it answers.
  start_period: 5m

x-settings: &settings
  SEINE_CONFIG: /etc/seine/pipeline.toml
  SEINE_NATS__URL: nats://nats:4222
  SEINE_REDIS__URL: redis://redis:6379
  SEINE_ARCHIVE__URL: ${SEINE_ARCHIVE__URL:-s3://seine}
  # Without the colon an empty value stays empty, which means AWS.
  SEINE_ARCHIVE__ENDPOINT: ${SEINE_ARCHIVE__ENDPOINT-http://seaweedfs:8333}
  SEINE_ARCHIVE__REGION: ${SEINE_ARCHIVE__REGION:-}
  # Empty keys mean the machine's role.
  SEINE_ARCHIVE__ACCESS_KEY_ID: ${SEINE_ARCHIVE__ACCESS_KEY_ID-seine}
  SEINE_ARCHIVE__SECRET_ACCESS_KEY: ${SEINE_ARCHIVE__SECRET_ACCESS_KEY-seine-local}
  SEINE_ARCHIVE__SESSION_TOKEN: ${SEINE_ARCHIVE__SESSION_TOKEN:-}
  SEINE_ARCHIVE__CREATE_BUCKET: ${SEINE_ARCHIVE__CREATE_BUCKET:-true}
  SEINE_FETCHER__ALLOW_PRIVATE: ${SEINE_FETCHER__ALLOW_PRIVATE:-}
  SEINE_LOG__LEVEL: ${SEINE_LOG__LEVEL:-}
  AWS_EC2_METADATA_DISABLED: ${AWS_EC2_METADATA_DISABLED:-true}
  # Docker passes the machine's proxy into every container, and a proxy cannot reach the others.
  NO_PROXY: seaweedfs,169.254.169.254,${NO_PROXY:-}

x-stage: &stage
  <<: *service
  # `serve` builds it.
  image: ${SEINE_IMAGE:-seine:local}
  pull_policy: never
  environment:
    <<: *settings
    SEINE_TELEMETRY__LISTEN: 0.0.0.0:9100
  volumes:
    - ./pipeline.toml:/etc/seine/pipeline.toml:ro,z
  depends_on:
    nats: { condition: service_healthy }
    redis: { condition: service_healthy }
    seaweedfs: { condition: service_healthy }
  healthcheck:
    <<: *health
    test: [CMD, seine, probe, "127.0.0.1:9100"]
    start_period: 30s
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  scheduler:
    <<: *stage
    command: [seine-scheduler]
    scale: ${SCHEDULER_REPLICAS:-1}

  politeness:
    <<: *stage
    command: [seine-politeness]
    scale: ${POLITENESS_REPLICAS:-1}

  fetcher:
    <<: *stage
    command: [seine-fetcher]
    scale: ${FETCHER_REPLICAS:-1}

  parser:
    <<: *stage
    command: [seine-parser]
    scale: ${PARSER_REPLICAS:-1}

  # Only jobs that render or audit need it: docker compose --profile render up -d
  renderer:
    <<: *stage
    profiles: [render]
    image: ${RENDERER_IMAGE:-seine-renderer:local}
    build:
      context: .
      dockerfile: ops/docker/Dockerfile
      target: renderer
      args: [RUST_IMAGE, DEBIAN_IMAGE, BROWSER_IMAGE, CARGO_PROFILE]
    command: [seine-renderer]
    scale: ${RENDERER_REPLICAS:-1}
    # The processes of a browser that was ended need a parent that collects them.
    init: true
    # Chromium's sandbox needs user namespaces, which Docker's own profile forbids.
    security_opt: ["no-new-privileges:true", "seccomp:./ops/docker/renderer-seccomp.json"]

  dedup:
    <<: *stage
    command: [seine-dedup]
    scale: ${DEDUP_REPLICAS:-1}

  archiver:
    <<: *stage
    command: [seine-archiver]
    scale: ${ARCHIVER_REPLICAS:-1}

  serve:
    <<: *stage
    build:
      context: .
      dockerfile: ops/docker/Dockerfile
      target: seine
      # Those that are not set keep the Dockerfile's defaults.
      args: [RUST_IMAGE, DEBIAN_IMAGE, CARGO_PROFILE]
    command: [seine, serve, --listen, "0.0.0.0:7700"]
    environment:
      <<: *settings
      SEINE_TOKEN: ${SEINE_TOKEN:-}
    ports:
      - 127.0.0.1:${SERVE_PORT:-7700}:7700
    healthcheck:
      <<: *health
      test: [CMD, seine, probe, "127.0.0.1:7700"]
      start_period: 30s

  nats:
    <<: *service
    image: ${NATS_IMAGE:-nats:2.15.1-alpine}
    command: [nats-server, --config, /etc/seine/nats.conf]
    volumes:
      - ./ops/docker/nats.conf:/etc/seine/nats.conf:ro,z
      - nats:/data
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:8222/healthz"]
    stop_grace_period: 30s

  redis:
    <<: *service
    image: ${REDIS_IMAGE:-redis:7.4.7-alpine}
    command: [redis-server, /etc/seine/redis.conf]
    volumes:
      - ./ops/docker/redis.conf:/etc/seine/redis.conf:ro,z
      - redis:/data
    healthcheck:
      <<: *health
      # While it loads, the answer is an error, yet the exit status is 0.
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
    stop_grace_period: 30s

  seaweedfs:
    <<: *service
    image: ${SEAWEEDFS_IMAGE:-chrislusf/seaweedfs:4.18}
    scale: ${SEAWEEDFS_REPLICAS:-1}
    # SeaweedFS acknowledges an S3 write without syncing it, and has no setting for that. With the attribute `S`, which
    # new files inherit, the file system syncs every write.
    entrypoint:
      - /bin/sh
      - -c
      - |
        chattr -R +S /data || echo "WARNING: /data cannot be made synchronous, so a power cut can lose archived files" >&2
        exec /entrypoint.sh "$$@"
      - sh
    command:
      - server
      - -dir=/data
      # The master, the volume server and the filer ask for no keys, so only S3 listens on the network.
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
      - -master.telemetry=false
      # The image's entry point would have an empty bucket take gigabytes.
      - -master.volumePreallocate=false
      - -master.volumeSizeLimitMB=256
      # This version can damage a volume while it vacuums it, so it never does so by itself.
      - -master.garbageThreshold=2
      # As many as the disk holds.
      - -volume.max=0
      - -volume.preStopSeconds=0
    environment:
      AWS_ACCESS_KEY_ID: seine
      AWS_SECRET_ACCESS_KEY: seine-local
      # One volume at a time. For some 15 s after its start it makes no second one, and holds writes back until it has.
      WEED_MASTER_VOLUME_GROWTH_COPY_1: "1"
    volumes:
      - archive:/data
    healthcheck:
      <<: *health
      # It says that it is healthy some 15 s before it takes a second write, so two places for one are asked for.
      test:
        - CMD-SHELL
        - >-
          for path in 8333/healthz 9333/dir/assign '9333/dir/assign?collection=health';
          do wget -q -Y off -O /dev/null "http://127.0.0.1:$$path" || exit 1; done
    stop_grace_period: 1m

  prometheus:
    <<: *service
    profiles: [monitoring]
    image: ${PROMETHEUS_IMAGE:-prom/prometheus:v2.53.3}
    command: [--config.file=/etc/seine/prometheus.yml, --storage.tsdb.path=/prometheus]
    volumes:
      - ./ops/docker/prometheus.yml:/etc/seine/prometheus.yml:ro,z
      - prometheus:/prometheus
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *service
    profiles: [monitoring]
    image: ${GRAFANA_IMAGE:-grafana/grafana:12.3.1}
    environment:
      # Whoever reaches the port may look, and there is no account that could change anything.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/seine/dashboards/seine.json
      # Nothing is reported, looked up or downloaded.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      NO_PROXY: prometheus
    volumes:
      - ./ops/grafana/datasource.yml:/etc/grafana/provisioning/datasources/seine.yml:ro,z
      - ./ops/grafana/provider.yml:/etc/grafana/provisioning/dashboards/seine.yml:ro,z
      - ./ops/grafana/dashboards:/etc/seine/dashboards:ro,z
    ports:
      - 127.0.0.1:${GRAFANA_PORT:-3000}:3000
    depends_on:
      prometheus: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:3000/api/health"]

volumes:
  nats:
  redis:
  archive:
  prometheus:
