name: front
command: python train.py
parameters:
  lr: {min: 1e-4, max: 1e-1, log: true}
  size: {min: 16, max: 128, step: 16}
  optimizer: [sgd, adam]
parallel: 1
objective:
  - {metric: score, goal: maximize}
  - {metric: cost, goal: minimize}
trials: 13
seed: 3
pruner: auto
