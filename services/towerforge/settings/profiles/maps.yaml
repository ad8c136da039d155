# Trains the map reader that `towerforge build` uses, from scratch. It needs trainer.art.
trainer:
  threads: 1
training:
  task: map
  optimiser: muon
  precision: bfloat16
  checkpoint_seconds: 120
  model:
    width: 128
    layers: 3
  warm_start:
    steps: 7000
    batch_size: 10
    learning_rate: 0.005
  rl:
    steps: 0
  evaluation:
    levels: 16
    validation_levels: 0
