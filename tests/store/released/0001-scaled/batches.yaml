name: batches
command: python batches.py {{size}} {{trial.checkpoint_dir}}
parameters: {size: [32, 48, 96, 120, 16]}
objective: {metric: score, goal: maximize}
pruner: {name: asha, reduction_factor: 2, pause: true}
checkpoints: {keep: 1}
