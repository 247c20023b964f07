name: revised
command: python train.py {{trial.config}}
config: {name: base.yaml, text: "lr: 0.1  # Tuned.\noptimizer: sgd\nsize: 16\n"}
warm_start: earlier.csv
parameters:
  lr: {min: 1e-4, max: 1e-1, log: true}
  optimizer: [sgd, adam]
  size: 64
objective: {metric: score, goal: maximize}
trials: 5
points: [{lr: 0.5}]
seed: 1
