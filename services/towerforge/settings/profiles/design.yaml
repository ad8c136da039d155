# Trains a designer for `towerforge generate --model`, in about six minutes on two cores.
reward:
  weights:
    lpips: 0
training:
  task: design
  checkpoint_seconds: 60
  rl:
    steps: 400
    max_seconds: 300
    batch_size: 4
    group_size: 8
    entropy_bonus: 0.03
    final_entropy_bonus: 0.01
  evaluation:
    points: 3
