# Needs torch and torchvision. Set FASHION_MNIST_DIR to a folder that has the images, or let the
# first trial download them.
#
# On GPUs, four trials to a card:   --set resources.gpus=0.25 --set parallel=null
# With less training still:   --set pruner.pause=true
# With DDP:   --set 'command=torchrun --nproc_per_node=2 train.py {{args}}'
name: fashion
command: python train.py {{args}}
parameters:
  lr: {min: 1e-4, max: 1e-1, log: true}
  batch_size: [64, 128, 256]
  optimizer: [sgd, adam, rmsprop]
  epochs: 9
objective: {metric: val_accuracy, goal: maximize}
trials: 16
parallel: 2
seed: 1
pruner: {name: auto, max_step: 9}

# With --backend kubernetes, each trial is a TrainJob of two nodes with a GPU each. It runs this
# folder in the stock PyTorch image of Kubeflow Trainer's runtime, so there is nothing to build.
kubernetes:
  kind: TrainJob
  upload: .
  resources: {gpus: 1, nodes: 2}
