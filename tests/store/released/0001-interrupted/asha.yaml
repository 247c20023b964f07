name: asha
command: python train.py
parameters:
  lr: {min: 1e-4, max: 1e-1, log: true}
  size: {min: 16, max: 128, step: 16}
  optimizer: [sgd, adam]
parallel: 1
objective: {metric: score, goal: maximize}
trials: 10
seed: 2
sampler: {name: tpe, n_startup_trials: 4}
pruner: {name: asha, pause: true, reduction_factor: 2, min_step: 1, max_step: 6}
