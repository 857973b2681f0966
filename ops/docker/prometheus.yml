global:
  scrape_interval: 5s

scrape_configs:
  - job_name: seine
    # Docker answers a service's name with the address of each of its replicas.
    dns_sd_configs:
      - names: [scheduler, politeness, fetcher, parser, renderer, dedup, archiver]
        type: A
        port: 9100
        refresh_interval: 5s
      - names: [serve]
        type: A
        port: 7700
        refresh_interval: 5s
    # Seine labels its own metrics with `stage`. This does the same for `up`, which Prometheus writes.
    honor_labels: true
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: stage
