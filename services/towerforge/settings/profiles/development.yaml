# About a minute of training, with every log message: for trying a change.
log:
  level: debug
training:
  warm_start:
    steps: 150
  rl:
    steps: 40
  evaluation:
    levels: 64
    points: 3
