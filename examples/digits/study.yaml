name: digits
command: python train.py
parameters:
  lr: {min: 1e-5, max: 1e-1, log: true}
  alpha: {min: 1e-6, max: 1.0, log: true}
  width: {min: 32, max: 128, step: 32}
  activation: [relu, tanh, logistic]
  epochs: 27
objective: {metric: val_accuracy, goal: maximize}
trials: 20
parallel: 2
seed: 1
pruner: {name: asha, max_step: 27}
