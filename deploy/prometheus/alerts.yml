groups:
  - name: apportion
    rules:
      - alert: ApportionDown
        expr: up{job="apportion"} == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: The server cannot be scraped.}

      - alert: ApportionFailing
        expr: increase(apportion_requests_total{code="INTERNAL"}[10m]) > 0
        labels: {severity: page}
        annotations: {summary: Calls are failing inside the solver. Its log has the cause.}

      - alert: ApportionOverloaded
        expr: >
          sum(rate(apportion_requests_total{code="RESOURCE_EXHAUSTED"}[5m]))
          / sum(rate(apportion_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: Over 5% of calls are refused. Add replicas or workers.}

      - alert: ApportionCutShort
        expr: >
          sum(rate(apportion_stop_reasons_total{reason="deadline"}[15m]))
          / sum(rate(apportion_stop_reasons_total[15m])) > 0.25
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: Deadlines end over a quarter of the calls before their budgets do.}

      - alert: ApportionAllocationLoses
        # One audit is mostly noise, so it takes many, and losses of twice the gains.
        expr: >
          sum(increase(apportion_gain_percent_sum{source="measured", sign="loss"}[1d]))
          > 2 * sum(increase(apportion_gain_percent_sum{source="measured", sign="gain"}[1d]))
          and sum(increase(apportion_audits_total[1d])) >= 100
        for: 1h
        labels: {severity: ticket}
        annotations: {summary: Audits show a loss against an even split. Run apportion audit.}

      - alert: ApportionBundleRefused
        expr: apportion_reload_failing == 1
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: A new bundle was refused. The old one is still in service.}
