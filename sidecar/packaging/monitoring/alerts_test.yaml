# For "promtool test rules". One sidecar is in trouble in every way, and one in none.
rule_files: [alerts.yaml]
evaluation_interval: 5m
tests:
  - interval: 5m
    input_series:
      - {series: 'up{job="weir", instance="bad"}', values: 0x300}
      - {series: 'weir_leader{job="weir", instance="bad"}', values: 0x300}
      - {series: 'weir_engine_up{job="weir", instance="bad"}', values: 0x300}
      - {series: 'weir_journal_up{job="weir", instance="bad"}', values: 0x300}
      - {series: 'weir_policy_up{job="weir", policy="auto"}', values: 0x300}
      - {series: 'weir_topology_paused{job="weir", topology="a"}', values: 1x300}
      - {series: 'weir_topology_crash_loop{job="weir", topology="a"}', values: 1x300}
      - {series: 'weir_topology_memory_pressure{job="weir", topology="a"}', values: 1x300}
      - {series: 'weir_topology_readings_faulty{job="weir", topology="a"}', values: 1x300}
      - {series: 'weir_topology_decisions_total{job="weir", topology="a", reason="task_ceiling"}', values: 0+30x300}
      - {series: 'weir_topology_backlog_age_seconds{job="weir", topology="a"}', values: 400x300}
      - {series: 'weir_topology_tuples_per_second{job="weir", topology="a", state="emitted"}', values: 1000x300}
      - {series: 'weir_topology_tuples_per_second{job="weir", topology="a", state="failed"}', values: 20x300}
      - {series: 'weir_topology_class_violation_seconds_total{job="weir", topology="a", class="gold"}', values: 0+60x300}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 1m, exp_samples: []}
      - {expr: 'count(count by (alertname) (ALERTS{alertstate="firing"}))', eval_time: 25h, exp_samples: [{value: 13}]}
  - interval: 5m
    input_series:
      - {series: 'up{job="weir", instance="leader"}', values: 1x300}
      - {series: 'weir_leader{job="weir", instance="leader"}', values: 1x300}
      - {series: 'weir_leader{job="weir", instance="follower"}', values: 0x300}
      - {series: 'weir_engine_up{job="weir", instance="leader"}', values: 1x300}
      - {series: 'weir_journal_up{job="weir", instance="leader"}', values: 1x300}
      - {series: 'weir_policy_up{job="weir", policy="auto"}', values: 1x300}
      - {series: 'weir_topology_paused{job="weir", topology="a"}', values: 0x300}
      - {series: 'weir_topology_crash_loop{job="weir", topology="a"}', values: 0x300}
      - {series: 'weir_topology_memory_pressure{job="weir", topology="a"}', values: 0x300}
      - {series: 'weir_topology_readings_faulty{job="weir", topology="a"}', values: 0x300}
      - {series: 'weir_topology_decisions_total{job="weir", topology="a", reason="steady"}', values: 0+30x300}
      - {series: 'weir_topology_decisions_total{job="weir", topology="a", reason="task_ceiling"}', values: 7x300}
      - {series: 'weir_topology_backlog_age_seconds{job="weir", topology="a"}', values: 20x300}
      - {series: 'weir_topology_tuples_per_second{job="weir", topology="a", state="emitted"}', values: 1000x300}
      - {series: 'weir_topology_tuples_per_second{job="weir", topology="a", state="failed"}', values: 5x300}
      - {series: 'weir_topology_class_violation_seconds_total{job="weir", topology="a", class="gold"}', values: 0+10x300}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 25h, exp_samples: []}
