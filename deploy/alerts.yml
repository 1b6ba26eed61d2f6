# Prometheus alert rules for spinestream's workers. docs/operations.md says what to do on each.
groups:
  - name: spinestream
    rules:
      - alert: SpinestreamStalled
        expr: spinestream_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Work is not moving; /healthz says why"}
      - alert: SpinestreamWorkerDown
        # A target counts as a worker if it has given a worker's metrics, whatever its job is called.
        expr: up == 0 and on (job, instance) last_over_time(spinestream_healthy[1d])
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "A worker does not answer"}
      - alert: SpinestreamNoWorker
        # Looking back over minutes also catches workers that keep dying as they start. The last line is for
        # workers that Prometheus has never seen, or not for a day. Workers that stay up have the first rule.
        expr: >-
          count by (job) (last_over_time(spinestream_healthy[1d]))
          unless on (job) max_over_time(spinestream_healthy[2m]) == 1
          unless on (job) ALERTS{alertname="SpinestreamStalled", alertstate="firing"}
          or absent_over_time(spinestream_healthy[1d])
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No worker is running, so no event is answered"}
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
      # Where labels are cases there are no mistakes to count. Cases come slowly, so this looks back a week.
      - record: spinestream:cases_in_top_tenth
        expr: max by (job, graph) (spinestream_cases_in_top_tenth and spinestream_cases >= 50)
      - alert: SpinestreamCasesRankedLow
        # Chance puts a tenth of the cases in the top tenth.
        expr: >-
          spinestream:cases_in_top_tenth < 0.15
          or spinestream:cases_in_top_tenth < 2 / 3 * max_over_time(spinestream:cases_in_top_tenth[7d])
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "New cases had not been ranked high"}
