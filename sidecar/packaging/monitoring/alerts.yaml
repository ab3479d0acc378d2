# Rules for Prometheus, which is to scrape every sidecar of one cluster as the job "weir".
# A topology's series move with the leader, so they are grouped without the instance.
groups:
  - name: weir
    rules:
      - alert: WeirDown
        expr: up{job="weir"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The sidecar at {{ $labels.instance }} does not answer. Tuples still flow, but its workers are read only coarsely.
      - alert: WeirHasNoLeader
        expr: max by (job) (weir_leader) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No sidecar leads, so nothing is resized. Look at ZooKeeper.
      - alert: WeirCannotReadCluster
        expr: weir_engine_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The sidecar at {{ $labels.instance }} cannot read the cluster. "weir status" gives the cause.
      - alert: WeirCannotWriteJournal
        expr: weir_journal_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The sidecar at {{ $labels.instance }} cannot write its journal, and so changes nothing.
      - alert: WeirPolicyFailing
        expr: min by (job, policy) (weir_policy_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The policy {{ $labels.policy }} fails, and its topologies stay as they are. See "weir policy list".
      - alert: WeirLeftPaused
        expr: max by (job, topology) (weir_topology_paused) == 1
        for: 24h
        labels: {severity: info}
        annotations:
          summary: Weir has been paused for {{ $labels.topology }} for a day.
      - alert: WeirCannotHelpTopology
        expr: sum by (job, topology, reason) (rate(weir_topology_decisions_total{reason=~"task_ceiling|restart_budget|data_skew|external_limit|apply_failed|rolled_back"}[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Weir holds {{ $labels.topology }} for the reason {{ $labels.reason }}. See "weir explain {{ $labels.topology }}".
      - alert: WeirTopologyCrashLoops
        expr: max by (job, topology) (weir_topology_crash_loop) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The workers of {{ $labels.topology }} keep crashing. "weir status {{ $labels.topology }}" gives the cause.
      - alert: WeirTopologyShortOfMemory
        expr: max by (job, topology) (weir_topology_memory_pressure) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A worker of {{ $labels.topology }} loses much time to garbage collection. It needs a larger heap, or more workers.
      - alert: WeirTopologyHasNoReadings
        expr: max by (job, topology) (weir_topology_readings_faulty) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The readings of {{ $labels.topology }} are lost or frozen. "weir status {{ $labels.topology }}" says which.
      - alert: WeirTopologyFallsBehind
        expr: max by (job, topology) (weir_topology_backlog_age_seconds) > 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The input of {{ $labels.topology }} waits {{ $value | humanizeDuration }} at its source.
      - alert: WeirTopologyFailsTuples
        expr: >-
          sum by (job, topology) (weir_topology_tuples_per_second{state="failed"})
          > 0.01 * sum by (job, topology) (weir_topology_tuples_per_second{state="emitted"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the tuples of {{ $labels.topology }} fail.
      - alert: WeirClassMissed
        expr: sum by (job, topology, class) (rate(weir_topology_class_violation_seconds_total[10m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The topology {{ $labels.topology }} misses the delay of class {{ $labels.class }} for over a tenth of the time.
