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

      # Workers that come and go count only if a run gains by them.
      - alert: NestlingNoWorkers
        expr: >-
          quantile_over_time(0.5, nestling_workers[10m]) == 0
          and on (instance, pool) min by (instance, pool) (nestling_run_idle_seconds) >= 10 * 60
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} has runs and no workers.
          description: Start workers for it. Their logs say why any have left.

      # Scaling a pool down loses each worker once. Private pools end with their runs.
      - alert: NestlingWorkersFlapping
        expr: >-
          increase(nestling_worker_departures_total{pool!="private"}[15m])
          > 5 + 2 * max_over_time(nestling_workers[15m])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The workers of pool {{ $labels.pool }} keep leaving and coming back.
          description: Their logs say why. They may fail at start, or be killed for their memory.

      # One call may take a day, so patience grows with the run's own call time.
      # A stall that another alert explains is left to that one.
      - alert: NestlingRunStalled
        expr: >-
          (nestling_run_idle_seconds > 30 * 60) > 10 * nestling_run_call_seconds
          unless on (instance, pool) max_over_time(nestling_workers[30m]) == 0
          unless on (instance) nestling_runs_waiting_for_space > 0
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
          description: It needed more memory than it could have, or was blamed for three crashes in a row. Its page says which.

      # A run keeps its series for an hour after it ends, so this ends by itself.
      - alert: NestlingRunFailed
        expr: nestling_run_stage{stage="failed"}
        labels: {severity: warning}
        annotations:
          summary: Run {{ $labels.run }} has failed.
          description: Its page says why. Its calls are stored, and nestling resume goes on with it.

      - alert: NestlingDiskFilling
        expr: >-
          nestling_disk_free_bytes / nestling_disk_size_bytes < 0.05
          or (nestling_disk_free_bytes / nestling_disk_size_bytes < 0.4
              and predict_linear(nestling_disk_free_bytes[1h], 12 * 3600) < 0)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The disk of {{ $labels.instance }} is filling, with {{ $value | humanizePercentage }} left.
          description: nestling runs shows the size of each run, and nestling delete makes room.

      - alert: NestlingDiskFull
        expr: max_over_time(nestling_runs_waiting_for_space[2m]) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Runs of {{ $labels.instance }} are waiting for disk space.
          description: The disk or the quota is full. They go on by themselves once there is room.

      - alert: NestlingOpenFiles
        expr: process_open_fds{job="nestling"} / process_max_fds > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of the open files that it may."
          description: Each worker takes one. Raise the hard limit, or give fewer workers more slots each.

      - record: pool:nestling_failed_calls:ratio_rate15m
        expr: >-
          sum without (outcome) (rate(nestling_likelihood_calls_total{outcome="failed"}[15m]))
          / sum without (outcome) (rate(nestling_likelihood_calls_total[15m]))
