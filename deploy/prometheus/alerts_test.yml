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
              description: It outgrew its memory budget, or was active at three crashes in a row. Its page says which.
