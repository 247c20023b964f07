# Needs a Ray cluster whose nodes have ray[train], torch and torchvision:
#
#   RAY_API_SERVER_ADDRESS=http://127.0.0.1:8265 hpt run examples/ray_train/study.yaml
#
# There is no `resources` here, because Ray Train reserves for its own workers. For GPUs, add
# --gpu to the command.
name: ray-train
command: python train.py {{args}}
parameters:
  lr: {min: 1e-4, max: 1e-1, log: true}
  batch_size: [64, 128, 256]
  epochs: 9
objective: {metric: val_accuracy, goal: maximize}
trials: 8
parallel: 2
seed: 1
pruner: {name: asha, max_step: 9}
backend: ray
