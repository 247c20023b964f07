# Tunes karpathy/nanoGPT's train.py as it is. Copy this file into that repository, and run
# `python data/shakespeare_char/prepare.py` once.
name: nanogpt
command: python train.py config/train_shakespeare_char.py --out_dir={{trial.checkpoint_dir}} {{args}}
# It fails if told to resume with no checkpoint.
resume_args: [--init_from=resume]
parameters:
  learning_rate: {min: 1e-4, max: 3e-3, log: true}
  min_lr: {expr: learning_rate / 10}
  # It refuses 0 where its default is a float. Beside 0.1, hpt passes 0.0.
  dropout: [0, 0.1, 0.2]
  n_layer: {min: 2, max: 8}
  n_head: [4, 6, 8]
  n_embd: [128, 256, 384]
  max_iters: 5000
  lr_decay_iters: {expr: max_iters}
require: [n_embd % n_head == 0]
collect: {regex: 'step (?P<step>\d+): train loss (?P<train_loss>\S+), val loss (?P<val_loss>\S+)'}
objective: {metric: val_loss, goal: minimize, use: best}
pruner: {name: asha, min_step: 500, max_step: 5000}
trials: 30
resources: {gpus: 1}
