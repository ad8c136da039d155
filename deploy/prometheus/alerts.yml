groups:
  - name: towerforge
    rules:
      # A stopped container leaves DNS, so its series vanish; they do not go to 0.
      - alert: ServiceDown
        expr: |
          label_replace(absent(towerforge_serving{service="renderer"} == 1), "service", "renderer", "", "")
            or label_replace(absent(towerforge_serving{service="reward"} == 1), "service", "reward", "", "")
            or label_replace(absent(towerforge_serving{service="trainer"} == 1), "service", "trainer", "", "")
            or label_replace(absent(towerforge_serving{service="orchestrator"} == 1), "service", "orchestrator", "", "")
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "No replica of {{ $labels.service }} is serving"

      - alert: RestartingOften
        expr: sum by (role) (increase(towerforge_restarts_total[15m])) > 3
        labels: { severity: warning }
        annotations:
          summary: "Replicas of {{ $labels.role }} were restarted more than 3 times in 15 minutes"

      - alert: QueueBehind
        expr: max(towerforge_queue_wait_seconds) > 5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Jobs wait more than 5 seconds for a renderer, so more renderers are needed

      - alert: CallsFailing
        expr: |
          sum(rate(towerforge_grpc_calls_total{service="reward", method!="Deliver", code=~"UNAVAILABLE|RESOURCE_EXHAUSTED|INTERNAL"}[5m]))
            / sum(rate(towerforge_grpc_calls_total{service="reward", method!="Deliver"}[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: More than 5% of calls to the reward service fail through no fault of the caller

      - alert: TrainingStalled
        expr: towerforge_training_active == 1 and on (instance) changes(towerforge_training_steps_total[10m]) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A run is under way, but has taken no step for 10 minutes
