# towerforge train --set kit=examples/city --config examples/city/settings.yaml --out runs/city
reward:
  weights:
    lpips: 0
training:
  board: [9, 9]
  picture_size: 112
  model:
    # A tall office reaches two cells from the one that holds it.
    patch_cells: 3.6
    patch_samples: 18
  warm_start:
    levels: 512
    steps: 1000
  rl:
    learning_rate: 0.0005
  curriculum:
    stages: 1
