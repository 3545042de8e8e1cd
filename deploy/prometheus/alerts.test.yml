# promtool test rules alerts.test.yml
rule_files: [alerts.yml]

tests:
  - name: a healthy server, with a few refusals and as many losses as gains
    interval: 1m
    input_series:
      - {series: 'up{job="apportion"}', values: 1x200}
      - {series: 'apportion_requests_total{code="OK"}', values: 0+100x200}
      - {series: 'apportion_requests_total{code="INTERNAL"}', values: 3x200}
      - {series: 'apportion_requests_total{code="RESOURCE_EXHAUSTED"}', values: 0+2x200}
      - {series: 'apportion_stop_reasons_total{reason="sample_budget"}', values: 0+90x200}
      - {series: 'apportion_stop_reasons_total{reason="deadline"}', values: 0+10x200}
      - {series: 'apportion_gain_percent_sum{source="measured", sign="gain"}', values: 0+1x200}
      - {series: 'apportion_gain_percent_sum{source="measured", sign="loss"}', values: 0+1x200}
      - {series: 'apportion_audits_total{verdict="neither"}', values: 0+2x200}
      - {series: apportion_reload_failing, values: 0x200}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 3h, exp_samples: []}

  - name: every fault
    interval: 1m
    input_series:
      - {series: 'up{job="apportion"}', values: 0x200}
      - {series: 'apportion_requests_total{code="OK"}', values: 0+100x200}
      - {series: 'apportion_requests_total{code="INTERNAL"}', values: 0+1x200}
      - {series: 'apportion_requests_total{code="RESOURCE_EXHAUSTED"}', values: 0+10x200}
      - {series: 'apportion_stop_reasons_total{reason="sample_budget"}', values: 0+50x200}
      - {series: 'apportion_stop_reasons_total{reason="deadline"}', values: 0+50x200}
      - {series: 'apportion_gain_percent_sum{source="measured", sign="gain"}', values: 0+1x200}
      - {series: 'apportion_gain_percent_sum{source="measured", sign="loss"}', values: 0+3x200}
      - {series: 'apportion_audits_total{verdict="neither"}', values: 0+2x200}
      - {series: apportion_reload_failing, values: 1x200}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 3h
        exp_samples:
          - {labels: '{alertname="ApportionDown"}', value: 1}
          - {labels: '{alertname="ApportionFailing"}', value: 1}
          - {labels: '{alertname="ApportionOverloaded"}', value: 1}
          - {labels: '{alertname="ApportionCutShort"}', value: 1}
          - {labels: '{alertname="ApportionAllocationLoses"}', value: 1}
          - {labels: '{alertname="ApportionBundleRefused"}', value: 1}
      - expr: ALERTS{alertname="ApportionAllocationLoses"}
        eval_time: 30m
        exp_samples: []
