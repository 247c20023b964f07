# python train.py                                   trains once
# python train.py -m                                compares the activations, over three seeds
# python train.py -m hydra.launcher.partition=NAME  does that on Slurm
defaults:
  - override hydra/launcher: hpt
  - _self_

activation: tanh
seed: 0
width: 32
lr: 0.01
steps: 1000

hydra:
  sweeper:
    params:
      activation: relu,tanh
      seed: range(3)
  launcher:
    repeats: [seed]
    metric: test_mse
    direction: minimize
    timeout_min: 5
