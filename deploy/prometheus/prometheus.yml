global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # A compose service's name resolves to all of its replicas.
  - job_name: towerforge
    dns_sd_configs:
      - names: [renderer, reward, trainer, gateway, orchestrator-control]
        type: A
        port: 9100
        refresh_interval: 5s
    relabel_configs:
      - source_labels: [__meta_dns_name]
        regex: "([a-z]+).*"
        target_label: service
