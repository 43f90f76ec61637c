# Scrapes a fleetprof server on this machine. See docs/reference/dashboards.md.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - recording_rules.yml
  - alert_rules.yml

scrape_configs:
  # The rules know the server by this job name.
  - job_name: fleetprof
    # List each server of a cluster, and not a load balancer in front of them.
    static_configs:
      - targets: ["127.0.0.1:7471"]
