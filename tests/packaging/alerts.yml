# For promtool test rules. Each test has series that must fire, and near misses that must not.
rule_files:
  - ../../packaging/prometheus/cpuyard-alerts.yml

tests:
  - name: a daemon that stays away is reported, and a restart is not
    interval: 1m
    input_series:
      - series: cpuyard_node_capacity_vcores{instance="dead"}
        values: 16x4 stale
      - series: cpuyard_node_capacity_vcores{instance="restarted"}
        values: 16x8 stale 16x9
    alert_rule_test:
      - alertname: CpuyardDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: { instance: dead, severity: critical }
            exp_annotations:
              summary: cpuyard on dead has stopped reporting
              description: Running containers keep their cores, but nothing new is granted.

  - name: a lasting deficit in either resource is reported once
    interval: 1m
    input_series:
      - series: cpuyard_queue_deficit_vcores{instance="n", queue="web"}
        values: 2x20 0x20
      - series: cpuyard_queue_deficit_bytes{instance="n", queue="web"}
        values: 1048576x30 0x10
      - series: cpuyard_queue_deficit_vcores{instance="n", queue="brief"}
        values: 0x9 4x10 0x20
    alert_rule_test:
      - { alertname: CpuyardQueueDeficit, eval_time: 14m }
      - alertname: CpuyardQueueDeficit
        eval_time: 16m
        exp_alerts: &deficit
          - exp_labels: { instance: "n", queue: web, severity: warning }
            exp_annotations:
              summary: Queue web on n is not getting what it is owed
              description: The file containers/ID/reason of each waiting container says why.
      - { alertname: CpuyardQueueDeficit, eval_time: 25m, exp_alerts: *deficit }
      - { alertname: CpuyardQueueDeficit, eval_time: 35m }

  - name: repeated refusals are reported, and one burst or a reset of the counter is not
    interval: 1m
    input_series:
      - series: cpuyard_queue_refused_total{instance="n", queue="etl"}
        values: 0+1x20
      - series: cpuyard_queue_refused_total{instance="n", queue="burst"}
        values: 0x11 50x10
      - series: cpuyard_queue_refused_total{instance="n", queue="restarted"}
        values: 50x2 0x20
    alert_rule_test:
      - alertname: CpuyardRefusals
        eval_time: 20m
        exp_alerts:
          - exp_labels: { instance: "n", queue: etl, severity: warning }
            exp_annotations:
              summary: Queue etl on n keeps refusing placements
              description: The file events has each reason.

  - name: waiting counts per vcore, and only for owners of cores
    interval: 1m
    input_series:
      - series: cpuyard_container_cpu_wait_seconds_total{instance="n", container="small"}
        values: 0+30x20
      - series: cpuyard_container_allocated_vcores{instance="n", container="small"}
        values: 2x20
      - series: cpuyard_container_info{instance="n", container="small", queue="q", mode="reserved", state="running", isolation="shielded"}
        values: 1x20
      - series: cpuyard_container_cpu_wait_seconds_total{instance="n", container="large"}
        values: 0+30x20
      - series: cpuyard_container_allocated_vcores{instance="n", container="large"}
        values: 16x20
      - series: cpuyard_container_info{instance="n", container="large", queue="q", mode="exclusive", state="running", isolation="shielded"}
        values: 1x20
      - series: cpuyard_container_cpu_wait_seconds_total{instance="n", container="batch"}
        values: 0+600x20
      - series: cpuyard_container_allocated_vcores{instance="n", container="batch"}
        values: 2x20
      - series: cpuyard_container_info{instance="n", container="batch", queue="q", mode="share", state="running", isolation="shared"}
        values: 1x20
    alert_rule_test:
      - alertname: CpuyardOwnerWaitsForCpu
        eval_time: 20m
        exp_alerts:
          - exp_labels: { instance: "n", container: small, severity: warning }
            exp_annotations:
              summary: small on n waits for its own cores 25% of the time
              description: It has more busy threads than vcores, or something else runs on its cores.

  - name: a running owner that is not shielded is reported
    interval: 1m
    input_series:
      - series: cpuyard_container_info{instance="n", container="web", queue="q", mode="exclusive", state="running", isolation="pinned"}
        values: 1x5
      - series: cpuyard_container_info{instance="n", container="safe", queue="q", mode="exclusive", state="running", isolation="shielded"}
        values: 1x5
      - series: cpuyard_container_info{instance="n", container="queued", queue="q", mode="exclusive", state="pending", isolation="shared"}
        values: 1x5
      - series: cpuyard_container_info{instance="n", container="batch", queue="q", mode="share", state="running", isolation="shared"}
        values: 1x5
    alert_rule_test:
      - alertname: CpuyardIsolationLost
        eval_time: 3m
        exp_alerts:
          - exp_labels: { instance: "n", container: web, queue: q, mode: exclusive, state: running, isolation: pinned, severity: critical }
            exp_annotations:
              summary: Other tasks may run on the cores of web on n
              description: Its isolation is pinned. See the files node/shield and events.
