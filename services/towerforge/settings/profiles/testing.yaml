# Seconds of training on small boards, with no network weights: for automated tests.
renderer:
  cache_mb: 0
reward:
  weights:
    lpips: 0
training:
  board: [6, 6]
  picture_size: 48
  checkpoint_seconds: 1
  model:
    size: tiny
  curriculum:
    stages: 1
  warm_start:
    steps: 40
  rl:
    steps: 20
    max_seconds: null
  evaluation:
    levels: 16
    points: 2
    validation_levels: 8
