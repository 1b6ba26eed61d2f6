# For `promtool test rules`: each rule is quiet at first, and then fires.
rule_files: [../deploy/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: spinestream_healthy, values: 1x69 0x20}
      - {series: 'spinestream_oldest_wait_seconds{partition="0"}', values: 1x69 90x20}
      - {series: 'spinestream_lost_records_total{topic="old"}', values: 0x69 137x20}
      - {series: 'spinestream_lost_records_total{topic="new"}', values: _x70 137x20}
      - {series: 'spinestream_window_trials{graph="g"}', values: 1000x90}
      - {series: 'spinestream_window_mistakes{graph="g"}', values: 100x69 200x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 65m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="SpinestreamStalled"}', value: 1}
          - {labels: '{alertname="SpinestreamLagging"}', value: 1}
          - {labels: '{alertname="SpinestreamLostInput"}', value: 2}
          - {labels: '{alertname="SpinestreamErrorJumped"}', value: 1}

  - name: one worker of two dies, and so does a target that is no worker
    interval: 1m
    input_series:
      - {series: 'spinestream_healthy{job="a", instance="1"}', values: 1x30}
      - {series: 'spinestream_healthy{job="a", instance="2"}', values: 1x9 stale}
      - {series: 'up{job="a", instance="1"}', values: 1x30}
      - {series: 'up{job="a", instance="2"}', values: 1x9 0x20}
      - {series: 'up{job="other", instance="3"}', values: 1x9 0x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 9m, exp_samples: []}
      - expr: &firing count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="SpinestreamWorkerDown", job="a"}', value: 1}

  - name: one cluster's workers vanish with their targets, and another's keep dying as they start
    interval: 1m
    input_series:
      - {series: 'spinestream_healthy{job="well"}', values: 1x30}
      - {series: 'spinestream_healthy{job="gone"}', values: 1x9 stale}
      - {series: 'spinestream_healthy{job="dying"}', values: 1x9 0 stale 0 stale 0 stale 0 stale 0 stale}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 9m, exp_samples: []}
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="SpinestreamNoWorker", job="gone"}', value: 1}
          - {labels: '{alertname="SpinestreamNoWorker", job="dying"}', value: 1}

  - name: the only worker is restarted, and later dies for good
    interval: 1m
    input_series:
      - {series: 'spinestream_healthy{job="a", instance="1"}', values: 1x9 stale 0 1x9 stale}
      - {series: 'up{job="a", instance="1"}', values: 1x9 0 1x10 0x20}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[20m])', eval_time: 20m, exp_samples: []}
      - expr: *firing
        eval_time: 26m
        exp_samples:
          - {labels: '{alertname="SpinestreamWorkerDown", job="a"}', value: 1}
          - {labels: '{alertname="SpinestreamNoWorker", job="a"}', value: 1}

  - name: no worker has ever started
    interval: 1m
    input_series:
      - {series: 'up{job="a", instance="1"}', values: 0x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="SpinestreamNoWorker"}', value: 1}

  - name: where labels are cases, one ranking gets worse and one was never better than chance
    interval: 1m
    input_series:
      - {series: spinestream_healthy, values: 1x30}
      - {series: 'spinestream_cases{graph="steady"}', values: 200x30}
      - {series: 'spinestream_cases_in_top_tenth{graph="steady"}', values: 0.8x9 0.7x20}
      - {series: 'spinestream_cases{graph="worse"}', values: 200x30}
      - {series: 'spinestream_cases_in_top_tenth{graph="worse"}', values: 0.8x9 0.4x20}
      - {series: 'spinestream_cases{graph="chance"}', values: 10x9 60x20}
      - {series: 'spinestream_cases_in_top_tenth{graph="chance"}', values: 0.1x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 9m, exp_samples: []}
      - expr: count by (alertname, graph) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SpinestreamCasesRankedLow", graph="worse"}', value: 1}
          - {labels: '{alertname="SpinestreamCasesRankedLow", graph="chance"}', value: 1}
