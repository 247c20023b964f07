# yaml-language-server: $schema=study.schema.json
name: example
command: python train.py  # Or pass the values as flags: python train.py {{args}}
parameters:
  lr: {min: 1e-3, max: 0.5, log: true}
  momentum: {min: 0.0, max: 0.9}
objective: {metric: val_loss, goal: minimize}
trials: 12
parallel: 2
pruner: {name: auto, max_step: 9}  # Stops trials that fall behind.
