# Trains the agent that writes Three.js from scratch, on generated programs, in about 45 minutes of one core.
trainer:
  threads: 1
reward:
  weights:
    lpips: 0
training:
  task: model
  optimiser: muon
  picture_size: 256
  checkpoint_seconds: 120
  model:
    width: 128
    layers: 3
  warm_start:
    steps: 12000
    batch_size: 32
    learning_rate: 0.004
  rl:
    steps: 0
  evaluation:
    levels: 128
    validation_levels: 0
