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
  # does not see those. So one that is known to be younger than the window counts
  # in full: its server started in the window, or answered a scrape without it.
  # A scrape that failed or was never made shows nothing.
  - name: fleetprof-counts
    rules:
      # A counter with fewer samples than this in the last hour is young.
      - record: instance:fleetprof_needed_samples:count1h
        expr: >
          (fleetprof_start_time_seconds > time() - 3600) + Inf
          or sum_over_time(up{job="fleetprof"}[1h])
      - record: instance:fleetprof_runs:young1h
        expr: >
          fleetprof_runs_total and (
            count_over_time(fleetprof_runs_total[1h])
            < on (job, instance) group_left () instance:fleetprof_needed_samples:count1h)
      - record: instance:fleetprof_failed_runs:young1h
        expr: >
          fleetprof_failed_runs_total and (
            count_over_time(fleetprof_failed_runs_total[1h])
            < on (job, instance) group_left () instance:fleetprof_needed_samples:count1h)
      - record: instance:fleetprof_output_checks:young1h
        expr: >
          fleetprof_output_checks_total and (
            count_over_time(fleetprof_output_checks_total[1h])
            < on (job, instance) group_left () instance:fleetprof_needed_samples:count1h)
      # The larger of the two counts. last_over_time() bridges missed scrapes.
      - record: model:fleetprof_runs:increase1h
        expr: >
          sum by (model, device_type, backend) (
            last_over_time(instance:fleetprof_runs:young1h[4m])
              > increase(fleetprof_runs_total[1h])
            or increase(fleetprof_runs_total[1h])
            or last_over_time(instance:fleetprof_runs:young1h[4m]))
      - record: model:fleetprof_failed_runs:increase1h
        expr: >
          sum by (model, device_type, backend) (
            last_over_time(instance:fleetprof_failed_runs:young1h[4m])
              > increase(fleetprof_failed_runs_total[1h])
            or increase(fleetprof_failed_runs_total[1h])
            or last_over_time(instance:fleetprof_failed_runs:young1h[4m]))
      - record: model:fleetprof_output_checks:increase1h
        expr: >
          sum by (model, device_type, backend, result) (
            last_over_time(instance:fleetprof_output_checks:young1h[4m])
              > increase(fleetprof_output_checks_total[1h])
            or increase(fleetprof_output_checks_total[1h])
            or last_over_time(instance:fleetprof_output_checks:young1h[4m]))
      # 0 if runs arrived and none failed; absent if none arrived.
      - record: model:fleetprof_failed_runs:ratio1h
        expr: >
          (model:fleetprof_failed_runs:increase1h or 0 * model:fleetprof_runs:increase1h)
          / (model:fleetprof_runs:increase1h > 0)
      # These counters are there from a server's start.
      - record: instance:fleetprof_ingest_runs:increase15m
        expr: sum by (instance, result) (increase(fleetprof_ingest_runs_total[15m]))

  # Servers that share a store all export its devices and builds, so these take
  # the maximum. The rules above add up what each server counted itself.
  # A value is held through missed scrapes, so that its alert does not end and
  # fire anew, and for less time than an alert waits, so that none starts.
  - name: fleetprof-health
    rules:
      - record: model:fleetprof_latest_build_verdict:max
        expr: max without (job, instance) (last_over_time(fleetprof_latest_build_verdict[4m]))
      # While any server answers, a record that it has closed is over at once.
      - record: model:fleetprof_regression_open:max
        expr: >
          max without (job, instance) (fleetprof_regression_open)
          or (max without (job, instance) (last_over_time(fleetprof_regression_open[4m]))
              unless on () fleetprof_store_writable)
      # Joined for each server first, since one may be a build ahead of another.
      - record: model:fleetprof_latest_build_change:max
        expr: >
          max without (job, instance) (
            (fleetprof_latest_build_ratio - 1)
            * ignoring (verdict) group_left (verdict) (fleetprof_latest_build_verdict == 1))
      - record: device:fleetprof_spool_runs:max
        expr: max by (device, device_type) (last_over_time(fleetprof_device_spool_runs[4m]))
      - record: device:fleetprof_dropped_runs:increase1h
        expr: max by (device, device_type) (increase(fleetprof_device_dropped_runs_total[1h]))
      - record: device:fleetprof_silence_seconds:min
        expr: >
          time() - max by (device, device_type)
          (last_over_time(fleetprof_device_last_seen_timestamp_seconds[4m]))
      - record: instance:fleetprof_store_disk_free:ratio
        expr: >
          max by (instance) (
            last_over_time(fleetprof_store_disk_free_bytes[4m])
            / (last_over_time(fleetprof_store_disk_size_bytes[4m]) > 0))
