apiVersion: 1

providers:
  - name: fleetprof
    type: file
    options:
      path: /var/lib/grafana/dashboards/fleetprof
