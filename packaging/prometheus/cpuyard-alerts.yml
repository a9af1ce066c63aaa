# Alerts on cpuyard's metrics.prom. Name this file under rule_files in prometheus.yml.
groups:
  - name: cpuyard
    rules:
      - alert: CpuyardDown
        expr: max_over_time(cpuyard_node_capacity_vcores[1d]) unless cpuyard_node_capacity_vcores
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: cpuyard on {{ $labels.instance }} has stopped reporting
          description: Running containers keep their cores, but nothing new is granted.

      - alert: CpuyardQueueDeficit
        expr: cpuyard_queue_deficit_vcores > 0 or cpuyard_queue_deficit_bytes > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Queue {{ $labels.queue }} on {{ $labels.instance }} is not getting what it is owed
          description: The file containers/ID/reason of each waiting container says why.

      - alert: CpuyardRefusals
        expr: increase(cpuyard_queue_refused_total[10m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Queue {{ $labels.queue }} on {{ $labels.instance }} keeps refusing placements
          description: The file events has each reason.

      - alert: CpuyardOwnerWaitsForCpu
        expr: |
          rate(cpuyard_container_cpu_wait_seconds_total[5m]) / cpuyard_container_allocated_vcores > 0.1
          and ignoring (queue, mode, state, isolation)
          cpuyard_container_info{mode=~"exclusive|reserved", state="running"}
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.container }} on {{ $labels.instance }} waits for its own cores
            {{ $value | humanizePercentage }} of the time
          description: It has more busy threads than vcores, or something else runs on its cores.

      - alert: CpuyardIsolationLost
        expr: cpuyard_container_info{mode=~"exclusive|reserved", state="running", isolation!="shielded"}
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Other tasks may run on the cores of {{ $labels.container }} on {{ $labels.instance }}
          description: Its isolation is {{ $labels.isolation }}. See the files node/shield and events.
