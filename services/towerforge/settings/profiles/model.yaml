# Improves the agent that writes Three.js on your own models or pictures, for five minutes.
# Without --targets, it learns from the game's models.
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
    steps: 0
  rl:
    steps: 100000
    max_seconds: 300
    batch_size: 16
    group_size: 8
    epochs: 1
    minibatches: 2
    learning_rate: 0.0005
    entropy_bonus: 0
  memory:
    episodes: 8192
    batch_size: 16
  evaluation:
    levels: 128
    validation_levels: 0
