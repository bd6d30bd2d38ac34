groups:
  - name: nestling
    rules:
      - alert: NestlingDown
        expr: up{job="nestling"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot read the metrics of {{ $labels.instance }}.
          description: The service is down, or refuses Prometheus's token. Its runs go on when it is back.

      - alert: NestlingNoWorkers
        expr: nestling_workers == 0 and on (instance, pool) nestling_run_idle_seconds
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} has runs and no workers.
          description: Start workers for it. Their logs say why any have left.

      # One call may take a day, so patience grows with the run's own call time.
      - alert: NestlingRunStalled
        expr: >-
          (nestling_run_idle_seconds > 30 * 60) > 10 * nestling_run_call_seconds
          unless on (instance, pool) nestling_workers == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Run {{ $labels.run }} has made no progress for {{ $value | humanizeDuration }}.
          description: Its page says what it is waiting for. A call that hangs is ended by likelihood.timeout.

      # A likelihood may fail on much of its prior, but then fails less as a run closes in.
      - alert: NestlingFailuresRising
        expr: >-
          (pool:nestling_failed_calls:ratio_rate15m > 0.05)
          unless pool:nestling_failed_calls:ratio_rate15m <= 2 * pool:nestling_failed_calls:ratio_rate15m offset 1h
          unless on (instance, pool) increase(nestling_likelihood_calls_total{outcome="failed"}[15m]) < 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls in pool {{ $labels.pool }} fail."
          description: The pages of its runs show the points and the messages. A node may have a full disk or lack a file.

      - alert: NestlingRunHeld
        expr: nestling_runs{state="held"} > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has a run on hold."
          description: It outgrew its memory budget, or was active at three crashes in a row. Its page says which.

      - record: pool:nestling_failed_calls:ratio_rate15m
        expr: >-
          sum without (outcome) (rate(nestling_likelihood_calls_total{outcome="failed"}[15m]))
          / sum without (outcome) (rate(nestling_likelihood_calls_total[15m]))
