# promtool test rules alerts_test.yml
rule_files: [alerts.yml]

tests:
  - name: a healthy stack raises nothing
    interval: 1m
    input_series:
      - { series: 'towerforge_serving{service="renderer", instance="a"}', values: 1x30 }
      - { series: 'towerforge_serving{service="renderer", instance="b"}', values: 0x30 }
      - { series: 'towerforge_serving{service="reward"}', values: 1x30 }
      - { series: 'towerforge_serving{service="trainer"}', values: 1x30 }
      - { series: 'towerforge_serving{service="orchestrator"}', values: 1x30 }
      - { series: 'towerforge_restarts_total{role="renderer"}', values: 0x10 1x20 }
      - { series: towerforge_queue_wait_seconds, values: 0x16 9x2 0x10 }
      - { series: 'towerforge_grpc_calls_total{service="reward", code="OK"}', values: 0+1000x30 }
      - { series: 'towerforge_grpc_calls_total{service="reward", code="INVALID_ARGUMENT"}', values: 0+900x30 }
      - { series: 'towerforge_grpc_calls_total{service="reward", code="UNAVAILABLE"}', values: 0+10x30 }
      - { series: 'towerforge_training_active{instance="busy"}', values: 1x30 }
      - { series: 'towerforge_training_steps_total{instance="busy"}', values: 0+100x30 }
      - { series: 'towerforge_training_active{instance="idle"}', values: 0x30 }
      - { series: 'towerforge_training_steps_total{instance="idle"}', values: 7x30 }
    promql_expr_test:
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 19m, exp_samples: [] }

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - { series: 'towerforge_serving{service="renderer"}', values: 1x5 stale }
      - { series: 'towerforge_serving{service="reward"}', values: 1x5 0x25 }
      - { series: 'towerforge_serving{service="trainer"}', values: 1x30 }
      - { series: 'towerforge_serving{service="orchestrator"}', values: 1x30 }
      - { series: 'towerforge_restarts_total{role="renderer"}', values: 0+1x30 }
      - { series: towerforge_queue_wait_seconds, values: 9x30 }
      - { series: 'towerforge_grpc_calls_total{service="reward", code="OK"}', values: 0+100x30 }
      - { series: 'towerforge_grpc_calls_total{service="reward", code="RESOURCE_EXHAUSTED"}', values: 0+10x30 }
      - { series: 'towerforge_grpc_calls_total{service="reward", method="Deliver", code="OK"}', values: 0+900x30 }
      - { series: 'towerforge_training_active{instance="a"}', values: 1x30 }
      - { series: 'towerforge_training_steps_total{instance="a"}', values: 7x30 }
    alert_rule_test:
      - alertname: ServiceDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, service: renderer }
            exp_annotations: { summary: No replica of renderer is serving }
          - exp_labels: { severity: critical, service: reward }
            exp_annotations: { summary: No replica of reward is serving }
      - alertname: RestartingOften
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, role: renderer }
            exp_annotations: { summary: Replicas of renderer were restarted more than 3 times in 15 minutes }
      - alertname: QueueBehind
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Jobs wait more than 5 seconds for a renderer, so more renderers are needed" }
      - alertname: CallsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: More than 5% of calls to the reward service fail through no fault of the caller }
      - alertname: TrainingStalled
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: "A run is under way, but has taken no step for 10 minutes" }
