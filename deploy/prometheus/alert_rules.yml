groups:
  - name: fleetprof-models
    rules:
      # The server's own records, from launches paired by device. A step in a
      # histogram could be no more than another mix of devices.
      - alert: FleetprofLatencyStep
        expr: model:fleetprof_regression_open:max{metric!="failures"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.model }} on {{ $labels.device_type }}{{ with $labels.backend }} with {{ . }}{{ end }}
            regressed in {{ $labels.metric }}; see {{ $labels.id }} in `fleetprof regressions`
          link: "{{ $labels.page }}"
      - alert: FleetprofBuildBroken
        expr: model:fleetprof_regression_open:max{metric="failures"}
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.model }} on {{ $labels.device_type }}{{ with $labels.backend }} with {{ . }}{{ end }}
            fails and did not before; see {{ $labels.id }} in `fleetprof regressions`
          link: "{{ $labels.page }}"
      - alert: FleetprofRunsFailing
        expr: >
          model:fleetprof_failed_runs:ratio1h > 0.1
          and model:fleetprof_failed_runs:increase1h >= 3
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the last hour's runs of
            {{ $labels.model }} on {{ $labels.device_type }}{{ with $labels.backend }} with {{ . }}{{ end }} failed
      - alert: FleetprofOutputChecksFailing
        expr: model:fleetprof_output_checks:increase1h{result="failed"} > 0
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.model }} gave wrong outputs
            on {{ $labels.device_type }}{{ with $labels.backend }} with {{ . }}{{ end }}

  - name: fleetprof-devices
    rules:
      # A retired device has no series.
      - alert: FleetprofDeviceSilent
        expr: device:fleetprof_silence_seconds:min > 3600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.device }} has been silent for {{ $value | humanizeDuration }}"
      - alert: FleetprofBacklogGrowing
        expr: >
          device:fleetprof_spool_runs:max >= 100
          and deriv(device:fleetprof_spool_runs:max[15m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.device }} has {{ $value }} runs waiting, and more each minute"
      - alert: FleetprofDeviceDroppingRuns
        expr: device:fleetprof_dropped_runs:increase1h > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.device }} dropped runs because its queue or spool was full"

  - name: fleetprof-server
    rules:
      - alert: FleetprofDown
        expr: up{job="fleetprof"} == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The server at {{ $labels.instance }} does not answer"
      - alert: FleetprofStoreUnwritable
        expr: fleetprof_store_writable == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot write to its store; agents keep their runs"
      - alert: FleetprofIngestErrors
        expr: instance:fleetprof_ingest_runs:increase15m{result="error"} > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} could not store runs; its log says why"
      - alert: FleetprofRunsRefused
        expr: instance:fleetprof_ingest_runs:increase15m{result="refused"} >= 5
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is refusing runs as damaged or over a limit"
      - alert: FleetprofStoreTooLarge
        expr: last_over_time(fleetprof_retention_excess_bytes[4m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The store of {{ $labels.instance }} is past --max-size, and deleting runs cannot mend that"
      - alert: FleetprofDiskLow
        expr: instance:fleetprof_store_disk_free:ratio < 0.1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The disk of {{ $labels.instance }} has {{ $value | humanizePercentage }} free"
      - alert: FleetprofDiskFilling
        expr: >
          instance:fleetprof_store_disk_free:ratio < 0.4
          and predict_linear(instance:fleetprof_store_disk_free:ratio[6h], 86400) < 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "The disk of {{ $labels.instance }} will be full within a day"
