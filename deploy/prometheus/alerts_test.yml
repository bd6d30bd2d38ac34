# promtool test rules deploy/prometheus/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a restart is no outage, but ten minutes are
    interval: 1m
    input_series:
      - {series: 'up{job="nestling", instance="s"}', values: 1 0 0 1 1 0x10}
    alert_rule_test:
      - {eval_time: 3m, alertname: NestlingDown}
      - eval_time: 12m
        alertname: NestlingDown
        exp_alerts:
          - exp_labels: {severity: critical, job: nestling, instance: s}
            exp_annotations:
              summary: Prometheus cannot read the metrics of s.
              description: The service is down, or refuses Prometheus's token. Its runs go on when it is back.

  - name: only a pool with runs needs workers, and its runs do not also count as stalled
    interval: 1m
    input_series:
      - {series: 'nestling_workers{instance="s", pool="empty"}', values: 0x60}
      - {series: 'nestling_workers{instance="s", pool="unused"}', values: 0x60}
      - {series: 'nestling_workers{instance="s", pool="staffed"}', values: 4x60}
      - {series: 'nestling_run_idle_seconds{instance="s", pool="staffed", run="b"}', values: 1x60}
      - {series: 'nestling_run_idle_seconds{instance="s", pool="empty", run="a"}', values: 0+60x60}
      - {series: 'nestling_run_call_seconds{instance="s", pool="empty", run="a"}', values: 0x60}
    alert_rule_test:
      - {eval_time: 9m, alertname: NestlingNoWorkers}
      - {eval_time: 50m, alertname: NestlingRunStalled}
      - eval_time: 11m
        alertname: NestlingNoWorkers
        exp_alerts:
          - exp_labels: {severity: warning, instance: s, pool: empty}
            exp_annotations:
              summary: Pool empty has runs and no workers.
              description: Start workers for it. Their logs say why any have left.

  - name: a run of quick calls stalls, while one of slow calls is only waiting
    interval: 1m
    input_series:
      - {series: 'nestling_workers{instance="s", pool="p"}', values: 4x60}
      - {series: 'nestling_run_idle_seconds{instance="s", pool="p", run="quick"}', values: 0+60x60}
      - {series: 'nestling_run_call_seconds{instance="s", pool="p", run="quick"}', values: 2x60}
      - {series: 'nestling_run_idle_seconds{instance="s", pool="p", run="slow"}', values: 0+60x60}
      - {series: 'nestling_run_call_seconds{instance="s", pool="p", run="slow"}', values: 3600x60}
    alert_rule_test:
      - {eval_time: 30m, alertname: NestlingRunStalled}
      - eval_time: 40m
        alertname: NestlingRunStalled
        exp_alerts:
          - exp_labels: {severity: warning, instance: s, pool: p, run: quick}
            exp_annotations:
              summary: Run quick has made no progress for 40m 0s.
              description: Its page says what it is waiting for. A call that hangs is ended by likelihood.timeout.

  - name: failures that rise count, and steady or lone ones do not
    interval: 1m
    input_series:
      - {series: 'nestling_likelihood_calls_total{instance="s", pool="rising", outcome="ok"}', values: 0+75x150}
      - {series: 'nestling_likelihood_calls_total{instance="s", pool="rising", outcome="failed"}', values: 0x99 0+25x50}
      - {series: 'nestling_likelihood_calls_total{instance="s", pool="steady", outcome="ok"}', values: 0+70x150}
      - {series: 'nestling_likelihood_calls_total{instance="s", pool="steady", outcome="failed"}', values: 0+30x150}
      - {series: 'nestling_likelihood_calls_total{instance="s", pool="lone", outcome="ok"}', values: 0x150}
      - {series: 'nestling_likelihood_calls_total{instance="s", pool="lone", outcome="failed"}', values: 0x112 1x37}
    alert_rule_test:
      - {eval_time: 95m, alertname: NestlingFailuresRising}
      - eval_time: 125m
        alertname: NestlingFailuresRising
        exp_alerts:
          - exp_labels: {severity: warning, instance: s, pool: rising}
            exp_annotations:
              summary: 25% of the calls in pool rising fail.
              description: The pages of its runs show the points and the messages. A node may have a full disk or lack a file.

  - name: a held run is reported at once
    interval: 1m
    input_series:
      - {series: 'nestling_runs{instance="s", state="held"}', values: 0 0 1 1}
      - {series: 'nestling_runs{instance="s", state="running"}', values: 3x3}
    alert_rule_test:
      - {eval_time: 1m, alertname: NestlingRunHeld}
      - eval_time: 2m
        alertname: NestlingRunHeld
        exp_alerts:
          - exp_labels: {severity: warning, instance: s, state: held}
            exp_annotations:
              summary: s has a run on hold.
              description: It needed more memory than it could have, or was blamed for three crashes in a row. Its page says which.

  - name: a worker that lives for one scrape silences nothing, unless it does the work
    interval: 1m
    input_series:
      - {series: 'nestling_workers{instance="s", pool="p"}', values: &blinking 0x5 1 0x5 1 0x5 1 0x5 1 0x5 1 0x5 1 0x5}
      - {series: 'nestling_run_idle_seconds{instance="s", pool="p", run="a"}', values: 0+60x47}
      - {series: 'nestling_run_call_seconds{instance="s", pool="p", run="a"}', values: 1x47}
      - {series: 'nestling_workers{instance="s", pool="useful"}', values: *blinking}
      - {series: 'nestling_run_idle_seconds{instance="s", pool="useful", run="b"}', values: 200x47}
    alert_rule_test:
      - eval_time: 13m
        alertname: NestlingNoWorkers
        exp_alerts: &unserved
          - exp_labels: {severity: warning, instance: s, pool: p}
            exp_annotations:
              summary: Pool p has runs and no workers.
              description: Start workers for it. Their logs say why any have left.
      - {eval_time: 15m, alertname: NestlingNoWorkers, exp_alerts: *unserved}
      - eval_time: 40m
        alertname: NestlingRunStalled
        exp_alerts:
          - exp_labels: {severity: warning, instance: s, pool: p, run: a}
            exp_annotations:
              summary: Run a has made no progress for 40m 0s.
              description: Its page says what it is waiting for. A call that hangs is ended by likelihood.timeout.

  - name: workers that keep dying flap, and those that are scaled away or pre-empted do not
    interval: 1m
    input_series:
      - {series: 'nestling_workers{instance="s", pool="dying"}', values: 3x30}
      - {series: 'nestling_worker_departures_total{instance="s", pool="dying"}', values: 0+3x30}
      - {series: 'nestling_workers{instance="s", pool="scaled"}', values: 150x9 0x20}
      - {series: 'nestling_worker_departures_total{instance="s", pool="scaled"}', values: 0x9 150x20}
      - {series: 'nestling_workers{instance="s", pool="spot"}', values: 100x30}
      - {series: 'nestling_worker_departures_total{instance="s", pool="spot"}', values: 0+3x30}
      - {series: 'nestling_workers{instance="s", pool="private"}', values: 1x30}
      - {series: 'nestling_worker_departures_total{instance="s", pool="private"}', values: 0+3x30}
    alert_rule_test:
      - eval_time: 18m
        alertname: NestlingWorkersFlapping
        exp_alerts:
          - exp_labels: {severity: warning, instance: s, pool: dying}
            exp_annotations:
              summary: The workers of pool dying keep leaving and coming back.
              description: Their logs say why. They may fail at start, or be killed for their memory.

  - name: a failed run is reported at once, and a finished one never
    interval: 1m
    input_series:
      - {series: 'nestling_run_stage{instance="s", pool="p", run="a", stage="failed"}', values: _ _ 1 stale}
      - {series: 'nestling_run_stage{instance="s", pool="p", run="b", stage="finished"}', values: 1x3}
    alert_rule_test:
      - eval_time: 2m
        alertname: NestlingRunFailed
        exp_alerts:
          - exp_labels: {severity: warning, instance: s, pool: p, run: a, stage: failed}
            exp_annotations:
              summary: Run a has failed.
              description: Its page says why. Its calls are stored, and nestling resume goes on with it.
      - {eval_time: 3m, alertname: NestlingRunFailed}

  - name: a disk that is nearly full or soon will be is reported, and a steady or roomy one is not
    interval: 1m
    input_series:
      - {series: 'nestling_disk_free_bytes{instance="filling"}', values: 360-1x60}
      - {series: 'nestling_disk_free_bytes{instance="low"}', values: 40x60}
      - {series: 'nestling_disk_free_bytes{instance="steady"}', values: 200x60}
      - {series: 'nestling_disk_free_bytes{instance="roomy"}', values: 900-2x60}
      - {series: 'nestling_disk_size_bytes{instance="filling"}', values: 1000x60}
      - {series: 'nestling_disk_size_bytes{instance="low"}', values: 1000x60}
      - {series: 'nestling_disk_size_bytes{instance="steady"}', values: 1000x60}
      - {series: 'nestling_disk_size_bytes{instance="roomy"}', values: 1000x60}
    alert_rule_test:
      - eval_time: 60m
        alertname: NestlingDiskFilling
        exp_alerts:
          - exp_labels: {severity: warning, instance: filling}
            exp_annotations:
              summary: The disk of filling is filling, with 30% left.
              description: nestling runs shows the size of each run, and nestling delete makes room.
          - exp_labels: {severity: warning, instance: low}
            exp_annotations:
              summary: The disk of low is filling, with 4% left.
              description: nestling runs shows the size of each run, and nestling delete makes room.

  - name: runs that wait for space are reported as that, and not as stalled
    interval: 1m
    input_series:
      - {series: 'nestling_runs_waiting_for_space{instance="s"}', values: 0 1x59}
      - {series: 'nestling_runs_waiting_for_space{instance="brief"}', values: 0 0 1 0x57}
      - {series: 'nestling_workers{instance="s", pool="p"}', values: 4x60}
      - {series: 'nestling_run_idle_seconds{instance="s", pool="p", run="a"}', values: 0+60x60}
      - {series: 'nestling_run_call_seconds{instance="s", pool="p", run="a"}', values: 1x60}
    alert_rule_test:
      - {eval_time: 50m, alertname: NestlingRunStalled}
      - eval_time: 5m
        alertname: NestlingDiskFull
        exp_alerts:
          - exp_labels: {severity: critical, instance: s}
            exp_annotations:
              summary: Runs of s are waiting for disk space.
              description: The disk or the quota is full. They go on by themselves once there is room.

  - name: open files are reported before they run out
    interval: 1m
    input_series:
      - {series: 'process_open_fds{job="nestling", instance="s"}', values: 500x9 900x10}
      - {series: 'process_max_fds{job="nestling", instance="s"}', values: 1000x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: NestlingOpenFiles}
      - eval_time: 16m
        alertname: NestlingOpenFiles
        exp_alerts:
          - exp_labels: {severity: warning, job: nestling, instance: s}
            exp_annotations:
              summary: s has 90% of the open files that it may.
              description: Each worker takes one. Raise the hard limit, or give fewer workers more slots each.
