groups:
  - name: fleetprof-latency
    rules:
      # Phases are never pooled, nor traced with untraced inferences.
      - record: model:fleetprof_inference_duration_seconds_bucket:rate15m
        expr: >
          sum by (model, method, device_type, backend, phase, traced, le)
          (rate(fleetprof_inference_duration_seconds_bucket[15m]))
      # "> 0" drops the NaN of a model that has not run lately.
      - record: model:fleetprof_inference_duration_seconds:p50_15m
        expr: histogram_quantile(0.5, model:fleetprof_inference_duration_seconds_bucket:rate15m) > 0
      - record: model:fleetprof_inference_duration_seconds:p90_15m
        expr: histogram_quantile(0.9, model:fleetprof_inference_duration_seconds_bucket:rate15m) > 0

  # A counter can appear with its first events already in it, and increase()
  # does not see those. So a counter younger than the window counts in full.
  - name: fleetprof-counts
    rules:
      - record: model:fleetprof_runs:increase1h
        expr: >
          sum by (model, device_type) (
            (fleetprof_runs_total unless fleetprof_runs_total offset 1h)
            or increase(fleetprof_runs_total[1h]))
      - record: model:fleetprof_failed_runs:increase1h
        expr: >
          sum by (model, device_type) (
            (fleetprof_failed_runs_total unless fleetprof_failed_runs_total offset 1h)
            or increase(fleetprof_failed_runs_total[1h]))
      # 0 if runs arrived and none failed; absent if none arrived.
      - record: model:fleetprof_failed_runs:ratio1h
        expr: >
          (model:fleetprof_failed_runs:increase1h or 0 * model:fleetprof_runs:increase1h)
          / (model:fleetprof_runs:increase1h > 0)
      - record: model:fleetprof_output_checks:increase1h
        expr: >
          sum by (model, device_type, result) (
            (fleetprof_output_checks_total unless fleetprof_output_checks_total offset 1h)
            or increase(fleetprof_output_checks_total[1h]))
      - record: instance:fleetprof_ingest_runs:increase15m
        expr: >
          sum by (instance, result) (
            (fleetprof_ingest_runs_total unless fleetprof_ingest_runs_total offset 15m)
            or increase(fleetprof_ingest_runs_total[15m]))

  # Servers that share a store all export its devices and builds, so these take
  # the maximum. The rules above add up what each server counted itself.
  - name: fleetprof-health
    rules:
      # Joined for each server first, since one may be a build ahead of another.
      - record: model:fleetprof_latest_build_change:max
        expr: >
          max without (job, instance) (
            (fleetprof_latest_build_ratio - 1)
            * ignoring (verdict) group_left (verdict) (fleetprof_latest_build_verdict == 1))
      - record: device:fleetprof_spool_runs:max
        expr: max by (device, device_type) (fleetprof_device_spool_runs)
      - record: device:fleetprof_dropped_runs:increase1h
        expr: max by (device, device_type) (increase(fleetprof_device_dropped_runs_total[1h]))
      - record: device:fleetprof_silence_seconds:min
        expr: >
          time() - max by (device, device_type) (fleetprof_device_last_seen_timestamp_seconds)
      - record: instance:fleetprof_store_disk_free:ratio
        expr: >
          max by (instance)
          (fleetprof_store_disk_free_bytes / (fleetprof_store_disk_size_bytes > 0))
