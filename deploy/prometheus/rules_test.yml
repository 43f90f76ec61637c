# promtool test rules deploy/prometheus/rules_test.yml
# Each case has a series that must alert beside one that must not.
rule_files:
  - recording_rules.yml
  - alert_rules.yml

evaluation_interval: 1m

group_eval_order:
  - fleetprof-latency
  - fleetprof-counts
  - fleetprof-health
  - fleetprof-models
  - fleetprof-devices
  - fleetprof-server

tests:
  - name: each open regression alerts with its link, until it is closed
    interval: 1m
    input_series:
      - {series: fleetprof_store_writable, values: 1x12}
      - series: fleetprof_regression_open{id="1",model="a",device_type="t",metric="latency",page="p"}
        values: 1x10 stale
    alert_rule_test:
      - {alertname: FleetprofLatencyStep, eval_time: 2m}
      - alertname: FleetprofLatencyStep
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, id: 1, model: a, device_type: t, metric: latency, page: p}
            exp_annotations: {summary: "a on t regressed in latency; see 1 in `fleetprof regressions`", link: p}
      - {alertname: FleetprofLatencyStep, eval_time: 11m}

  - name: failures alert by their share, and never run is not zero
    interval: 1m
    input_series:
      - {series: 'fleetprof_runs_total{model="failing",device_type="t"}', values: 0+4x90}
      - {series: 'fleetprof_failed_runs_total{model="failing",device_type="t"}', values: 0+1x90}
      - {series: 'fleetprof_runs_total{model="rarely",device_type="t"}', values: 0+64x90}
      - {series: 'fleetprof_failed_runs_total{model="rarely",device_type="t"}', values: 0+1x90}
      - {series: 'fleetprof_runs_total{model="sound",device_type="t"}', values: 0+4x90}
      - {series: 'fleetprof_runs_total{model="idle",device_type="t"}', values: 9x90}
    promql_expr_test:
      - expr: model:fleetprof_failed_runs:ratio1h + 0
        eval_time: 90m
        exp_samples:
          - {labels: '{model="failing",device_type="t"}', value: 0.25}
          - {labels: '{model="rarely",device_type="t"}', value: 0.015625}
          - {labels: '{model="sound",device_type="t"}', value: 0}
    alert_rule_test:
      - alertname: FleetprofRunsFailing
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: warning, model: failing, device_type: t}
            exp_annotations: {summary: 25% of the last hour's runs of failing on t failed}

  - name: a first failed output check alerts for an hour
    interval: 1m
    input_series:
      - {series: 'up{job="fleetprof"}', values: 1x20 0 1x69}
      - series: fleetprof_output_checks_total{job="fleetprof",model="a",device_type="t",result="failed"}
        values: _x10 1x10 stale 1x69
    alert_rule_test:
      - {alertname: FleetprofOutputChecksFailing, eval_time: 5m}
      - alertname: FleetprofOutputChecksFailing
        eval_time: 11m
        exp_alerts: &wrong_outputs
          - exp_labels: {severity: critical, model: a, device_type: t, result: failed}
            exp_annotations: {summary: a gave wrong outputs on t}
      - {alertname: FleetprofOutputChecksFailing, eval_time: 21m, exp_alerts: *wrong_outputs}
      - {alertname: FleetprofOutputChecksFailing, eval_time: 65m, exp_alerts: *wrong_outputs}
      - {alertname: FleetprofOutputChecksFailing, eval_time: 80m}

  # Each server has old failures in its counters. `missed` loses one scrape, `cut`
  # is not scraped for over an hour, `found` is first scraped late, and
  # `restarted` loses its counters.
  - name: missed scrapes and restarts raise no alert
    interval: 1m
    input_series:
      - {series: 'up{job="fleetprof",instance="missed"}', values: 1x69 0 1x99}
      - {series: 'fleetprof_start_time_seconds{job="fleetprof",instance="missed"}', values: -9000x69 stale -9000x99}
      - {series: 'fleetprof_runs_total{job="fleetprof",instance="missed",model="missed"}', values: 9x69 stale 9x99}
      - {series: 'fleetprof_failed_runs_total{job="fleetprof",instance="missed",model="missed"}', values: 9x69 stale 9x99}
      - {series: 'fleetprof_output_checks_total{job="fleetprof",instance="missed",result="failed"}', values: 9x69 stale 9x99}
      - {series: 'fleetprof_ingest_runs_total{job="fleetprof",instance="missed",result="error"}', values: 9x69 stale 9x99}
      - {series: 'fleetprof_ingest_runs_total{job="fleetprof",instance="missed",result="refused"}', values: 9x69 stale 9x99}
      - {series: 'up{job="fleetprof",instance="cut"}', values: 1x9 _x80 1x80}
      - {series: 'fleetprof_start_time_seconds{job="fleetprof",instance="cut"}', values: -9000x9 _x80 -9000x80}
      - {series: 'fleetprof_runs_total{job="fleetprof",instance="cut",model="cut"}', values: 9x9 _x80 9x80}
      - {series: 'fleetprof_failed_runs_total{job="fleetprof",instance="cut",model="cut"}', values: 9x9 _x80 9x80}
      - {series: 'fleetprof_output_checks_total{job="fleetprof",instance="cut",result="failed"}', values: 9x9 _x80 9x80}
      - {series: 'fleetprof_ingest_runs_total{job="fleetprof",instance="cut",result="error"}', values: 9x9 _x80 9x80}
      - {series: 'fleetprof_ingest_runs_total{job="fleetprof",instance="cut",result="refused"}', values: 9x9 _x80 9x80}
      - {series: 'up{job="fleetprof",instance="found"}', values: _x70 1x100}
      - {series: 'fleetprof_start_time_seconds{job="fleetprof",instance="found"}', values: _x70 -9000x100}
      - {series: 'fleetprof_runs_total{job="fleetprof",instance="found",model="found"}', values: _x70 9x100}
      - {series: 'fleetprof_failed_runs_total{job="fleetprof",instance="found",model="found"}', values: _x70 9x100}
      - {series: 'fleetprof_output_checks_total{job="fleetprof",instance="found",result="failed"}', values: _x70 9x100}
      - {series: 'fleetprof_ingest_runs_total{job="fleetprof",instance="found",result="error"}', values: _x70 9x100}
      - {series: 'fleetprof_ingest_runs_total{job="fleetprof",instance="found",result="refused"}', values: _x70 9x100}
      - {series: 'up{job="fleetprof",instance="restarted"}', values: 1x69 0 1 0 1x97}
      - {series: 'fleetprof_start_time_seconds{job="fleetprof",instance="restarted"}', values: -9000x69 stale 4230 stale 4230x97}
      - {series: 'fleetprof_runs_total{job="fleetprof",instance="restarted",model="restarted"}', values: 9x69 stale}
      - {series: 'fleetprof_failed_runs_total{job="fleetprof",instance="restarted",model="restarted"}', values: 9x69 stale}
      - {series: 'fleetprof_output_checks_total{job="fleetprof",instance="restarted",result="failed"}', values: 9x69 stale}
      - {series: 'fleetprof_ingest_runs_total{job="fleetprof",instance="restarted",result="error"}', values: 9x69 stale 0 stale 0x97}
      - {series: 'fleetprof_ingest_runs_total{job="fleetprof",instance="restarted",result="refused"}', values: 9x69 stale 0 stale 0x97}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertname!="FleetprofDown"}[3h])', eval_time: 170m}
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[3h])', eval_time: 170m}

  - name: a failure just after a restart alerts, though its counter reads the same
    interval: 1m
    input_series:
      - {series: 'up{job="fleetprof"}', values: 1x80}
      - {series: 'fleetprof_start_time_seconds{job="fleetprof"}', values: -9000x69 4170x10}
      - series: fleetprof_output_checks_total{job="fleetprof",model="a",device_type="t",result="failed"}
        values: 1x80
    alert_rule_test:
      - {alertname: FleetprofOutputChecksFailing, eval_time: 69m}
      - {alertname: FleetprofOutputChecksFailing, eval_time: 71m, exp_alerts: *wrong_outputs}

  - name: regressions alert for one backend, and through a missed scrape
    interval: 1m
    input_series:
      - series: fleetprof_regression_open{id="1",model="a",device_type="t",backend="npu",metric="failures"}
        values: 1x8 stale 1x3
      - series: fleetprof_regression_open{id="2",model="a",device_type="t",backend="gpu",metric="load"}
        values: 1x8 stale 1x3
      - series: fleetprof_regression_open{id="3",model="a",device_type="t",backend="dsp",metric="failures"}
        values: 1 stale
    alert_rule_test:
      - alertname: FleetprofBuildBroken
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, id: 1, model: a, device_type: t, backend: npu, metric: failures}
            exp_annotations:
              summary: a on t with npu fails and did not before; see 1 in `fleetprof regressions`
              link: ""
      - alertname: FleetprofLatencyStep
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, id: 2, model: a, device_type: t, backend: gpu, metric: load}
            exp_annotations:
              summary: a on t with gpu regressed in load; see 2 in `fleetprof regressions`
              link: ""
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{backend="dsp",alertstate="firing"}[1h])', eval_time: 12m}

  - name: a busy backend does not hide one that fails
    interval: 1m
    input_series:
      - {series: 'fleetprof_runs_total{model="a",device_type="t",backend="cpu"}', values: 0+64x20}
      - {series: 'fleetprof_runs_total{model="a",device_type="t",backend="npu"}', values: 0+1x20}
      - {series: 'fleetprof_failed_runs_total{model="a",device_type="t",backend="npu"}', values: 0+1x20}
    alert_rule_test:
      - alertname: FleetprofRunsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, model: a, device_type: t, backend: npu}
            exp_annotations: {summary: 100% of the last hour's runs of a on t with npu failed}

  - name: a store alerts when it stays past its size
    interval: 1m
    input_series:
      - {series: 'fleetprof_retention_excess_bytes{instance="pinned"}', values: 500x20}
      - {series: 'fleetprof_retention_excess_bytes{instance="mended"}', values: 500x10 0x10}
    alert_rule_test:
      - alertname: FleetprofStoreTooLarge
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: pinned}
            exp_annotations: {summary: "The store of pinned is past --max-size, and deleting runs cannot mend that"}

  - name: a device alerts after an hour of silence, until it is retired
    interval: 1m
    input_series:
      - {series: 'fleetprof_device_last_seen_timestamp_seconds{device="quiet",device_type="t"}', values: 0x90}
      - {series: 'fleetprof_device_last_seen_timestamp_seconds{device="busy",device_type="t"}', values: 0+60x90}
      - {series: 'fleetprof_device_last_seen_timestamp_seconds{device="retired",device_type="t"}', values: 0x80 stale}
    alert_rule_test:
      - {alertname: FleetprofDeviceSilent, eval_time: 59m}
      - alertname: FleetprofDeviceSilent
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: warning, device: quiet, device_type: t}
            exp_annotations: {summary: quiet has been silent for 1h 30m 0s}

  - name: a backlog alerts while it grows, and so do new drops
    interval: 1m
    input_series:
      - {series: 'fleetprof_device_spool_runs{device="growing"}', values: 100+10x30}
      - {series: 'fleetprof_device_spool_runs{device="draining"}', values: 900-10x30}
      - {series: 'fleetprof_device_spool_runs{device="small"}', values: 0+1x30}
      - {series: 'fleetprof_device_dropped_runs_total{device="growing"}', values: 0x20 3x10}
      - {series: 'fleetprof_device_dropped_runs_total{device="draining"}', values: 7x30}
    alert_rule_test:
      - alertname: FleetprofBacklogGrowing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, device: growing}
            exp_annotations: {summary: "growing has 400 runs waiting, and more each minute"}
      - alertname: FleetprofDeviceDroppingRuns
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, device: growing}
            exp_annotations: {summary: growing dropped runs because its queue or spool was full}

  - name: one ingest error alerts, and refusals only when they repeat
    interval: 1m
    input_series:
      - {series: 'fleetprof_ingest_runs_total{instance="a",result="error"}', values: 0x20 1x20}
      - {series: 'fleetprof_ingest_runs_total{instance="a",result="refused"}', values: 0x20 1x20}
      - {series: 'fleetprof_ingest_runs_total{instance="b",result="error"}', values: 0x40}
      - {series: 'fleetprof_ingest_runs_total{instance="b",result="refused"}', values: 0+1x40}
      - {series: 'fleetprof_store_writable{instance="a"}', values: 1x20 0x20}
      - {series: 'fleetprof_store_writable{instance="b"}', values: 1x23 0 1x16}
      - {series: 'up{job="fleetprof",instance="a"}', values: 1x40}
      - {series: 'up{job="fleetprof",instance="c"}', values: 1x10 0x30}
    alert_rule_test:
      - alertname: FleetprofIngestErrors
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, result: error}
            exp_annotations: {summary: a could not store runs; its log says why}
      - {alertname: FleetprofIngestErrors, eval_time: 40m}
      - alertname: FleetprofRunsRefused
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, instance: b, result: refused}
            exp_annotations: {summary: b is refusing runs as damaged or over a limit}
      - alertname: FleetprofStoreUnwritable
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a cannot write to its store; agents keep their runs}
      - alertname: FleetprofDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, job: fleetprof, instance: c}
            exp_annotations: {summary: The server at c does not answer}

  - name: a disk alerts when it is nearly full or filling fast
    interval: 1m
    input_series:
      - {series: 'fleetprof_store_disk_size_bytes{instance="low"}', values: 1000x90}
      - {series: 'fleetprof_store_disk_free_bytes{instance="low"}', values: 50x90}
      - {series: 'fleetprof_store_disk_size_bytes{instance="filling"}', values: 1000x90}
      - {series: 'fleetprof_store_disk_free_bytes{instance="filling"}', values: 350-1x90}
      - {series: 'fleetprof_store_disk_size_bytes{instance="roomy"}', values: 1000x90}
      - {series: 'fleetprof_store_disk_free_bytes{instance="roomy"}', values: 900-1x90}
    alert_rule_test:
      - alertname: FleetprofDiskLow
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: critical, instance: low}
            exp_annotations: {summary: The disk of low has 5% free}
      - alertname: FleetprofDiskFilling
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: warning, instance: filling}
            exp_annotations: {summary: The disk of filling will be full within a day}

  - name: two servers add up their counters and alert once for the store that they share
    interval: 1m
    input_series:
      - {series: 'fleetprof_runs_total{instance="a",model="m"}', values: 0+1x90}
      - {series: 'fleetprof_runs_total{instance="b",model="m"}', values: 0+2x90}
      - {series: 'fleetprof_device_spool_runs{instance="a",device="d"}', values: 100+10x90}
      - {series: 'fleetprof_device_spool_runs{instance="b",device="d"}', values: 90+10x90}
      - {series: 'fleetprof_device_dropped_runs_total{instance="a",device="d"}', values: 0+1x90}
      - {series: 'fleetprof_device_dropped_runs_total{instance="b",device="d"}', values: 0+1x90}
      - series: fleetprof_regression_open{instance="a",id="1",model="m",device_type="t",metric="latency"}
        values: 1x90
      - series: fleetprof_regression_open{instance="b",id="1",model="m",device_type="t",metric="latency"}
        values: 1x90
    promql_expr_test:
      - expr: round(model:fleetprof_runs:increase1h)
        eval_time: 90m
        exp_samples: [{labels: '{model="m"}', value: 180}]
      - expr: round(device:fleetprof_dropped_runs:increase1h)
        eval_time: 90m
        exp_samples: [{labels: '{device="d"}', value: 60}]
    alert_rule_test:
      - alertname: FleetprofBacklogGrowing
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: warning, device: d}
            exp_annotations: {summary: "d has 1000 runs waiting, and more each minute"}
      - alertname: FleetprofLatencyStep
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: warning, id: 1, model: m, device_type: t, metric: latency}
            exp_annotations: {summary: "m on t regressed in latency; see 1 in `fleetprof regressions`", link: ""}

  - name: quantiles keep phases apart and skip what has not run
    interval: 1m
    input_series:
      - {series: 'fleetprof_inference_duration_seconds_bucket{phase="steady",le="1"}', values: 0x20}
      - {series: 'fleetprof_inference_duration_seconds_bucket{phase="steady",le="2"}', values: 0+60x20}
      - {series: 'fleetprof_inference_duration_seconds_bucket{phase="steady",le="+Inf"}', values: 0+60x20}
      - {series: 'fleetprof_inference_duration_seconds_bucket{phase="first",le="1"}', values: 0x20}
      - {series: 'fleetprof_inference_duration_seconds_bucket{phase="first",le="+Inf"}', values: 1x20}
    promql_expr_test:
      - expr: model:fleetprof_inference_duration_seconds:p50_15m + 0
        eval_time: 20m
        exp_samples:
          - {labels: '{phase="steady"}', value: 1.5}
      - expr: model:fleetprof_inference_duration_seconds:p90_15m + 0
        eval_time: 20m
        exp_samples:
          - {labels: '{phase="steady"}', value: 1.9}
