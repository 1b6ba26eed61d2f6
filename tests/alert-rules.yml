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
