# Needs scikit-learn. A step is a round of boosting, which adds one tree for each digit.
#
# With pausing:   --set pruner.pause=true
name: boosting
command: python train.py
parameters:
  learning_rate: {min: 0.01, max: 1.0, log: true}
  max_depth: {min: 2, max: 8}
  min_samples_leaf: {min: 1, max: 100, log: true}
  subsample: {min: 0.5, max: 1.0}
  rounds: 100
objective: {metric: val_loss, goal: minimize}
trials: 30
parallel: 2
seed: 1
pruner: {name: auto, max_step: 100}
