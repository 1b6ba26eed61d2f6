# Prometheus alert rules for spinestream's workers. docs/operations.md says what to do on each.
groups:
  - name: spinestream
    rules:
      - alert: SpinestreamStalled
        expr: spinestream_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Work is not moving; /healthz says why"}
      - alert: SpinestreamLagging
        expr: spinestream_lag_records > 10000 or spinestream_oldest_wait_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Events are waiting"}
      - alert: SpinestreamLostInput
        # A loss that is found as a worker starts has no earlier sample to rise from.
        expr: >-
          increase(spinestream_lost_records_total[15m]) > 0
          or (spinestream_lost_records_total > 0 unless spinestream_lost_records_total offset 15m)
        labels: {severity: critical}
        annotations: {summary: "Input was deleted before a worker read it"}
      - record: spinestream:rolling_error
        expr: max by (job, graph, learner) (spinestream_window_mistakes / (spinestream_window_trials >= 200))
      - alert: SpinestreamErrorJumped
        expr: >-
          spinestream:rolling_error > 1.5 * spinestream:rolling_error offset 1h
          and spinestream:rolling_error > 0.05 + spinestream:rolling_error offset 1h
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The rolling error has jumped"}
