name: repeats
command: python train.py
parameters:
  lr: {min: 1e-4, max: 1e-1, log: true}
  size: {min: 16, max: 128, step: 16}
  optimizer: [sgd, adam]
parallel: 1
objective: {metric: score, goal: maximize}
repeats: {seed: [0, 1, 2]}
trials: 5
seed: 4
sampler: {name: tpe, n_startup_trials: 2}
pruner: {name: median, n_startup_trials: 1, max_step: 6}
