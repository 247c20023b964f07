name: auto
command: python train.py
parameters:
  lr: {min: 1e-4, max: 1e-1, log: true}
  size: {min: 16, max: 128, step: 16}
  optimizer: [sgd, adam]
parallel: 1
objective: {metric: score, goal: maximize}
trials: 22
seed: 1
pruner: {name: auto, pause: true, min_step: 1, max_step: 6}
