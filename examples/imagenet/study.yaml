# Tunes pytorch/examples' imagenet/main.py as it is. Copy this file beside it, and set IMAGENET to
# the absolute path of the data.
name: imagenet
# It saves checkpoint.pth.tar where it runs, so each trial runs in a folder of its own.
workdir: "{{trial.checkpoint_dir}}"
command: >-
  python {{study.dir}}/main.py "$IMAGENET" {{args}}
  --multiprocessing-distributed --world-size 1 --rank 0
  --dist-backend nccl --dist-url tcp://127.0.0.1:{{trial.port}}
resume_args: [--resume, checkpoint.pth.tar]
parameters:
  batch-size: [128, 256, 512]
  base_lr: {min: 0.01, max: 0.5, log: true, arg: none}
  lr: {expr: base_lr * batch_size / 256}
  weight-decay: {min: 1e-5, max: 1e-3, log: true}
  pretrained: {choices: [false, true], arg: flag}
  arch: resnet18
  epochs: 30
# The summary after each validation. With several GPUs every rank prints it, so a step is not an
# epoch then.
collect: {regex: '^ \*\s+Acc@1 (?P<acc1>\S+) Acc@5 (?P<acc5>\S+)'}
objective: {metric: acc1, goal: maximize, use: best}
pruner: {name: asha, min_step: 3}
trials: 20
resources: {gpus: 1}
