# A larger policy, more labels and a long run, for a machine with cores to spare.
renderer:
  replicas: 4
trainer:
  replay_mb: 256
training:
  checkpoint_seconds: 120
  model:
    size: medium
  curriculum:
    stages: 4
    promote_at: 0.8
    window: 512
  memory:
    episodes: 8192
    batch_size: 64
  warm_start:
    levels: 1024
    steps: 3000
    batch_size: 64
  rl:
    steps: 20000
    max_seconds: null
    batch_size: 64
    group_size: 8
    staleness: 3
    learning_rate: 0.0003
    final_entropy_bonus: 0.005
  evaluation:
    levels: 1024
    points: 40
    validation_levels: 128
