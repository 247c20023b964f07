name: old
command:
  - python
  - -c
  - |
    import hpt
    params, trial = hpt.params(), hpt.trial()
    for step in (1, 2, 3):
        hpt.report_metrics({"score": params["lr"] * step, "odd": float("nan")}, step)
        assert trial.number != 1, "broken"
        assert (trial.number, trial.attempt) != (2, 1), "only at first"
parameters:
  lr: {min: 1e-4, max: 1e-1, log: true}
  size: {min: 16, max: 128, step: 16}
  optimizer: [sgd, adam, null]
  momentum: {min: 0.0, max: 0.99, when: {optimizer: sgd}}
  layers: {value: [30, true]}
points: [{lr: 0.0001}, {lr: 0.001}, {lr: 0.1, optimizer: sgd}]
objective: {metric: score, goal: maximize, use: best}
trials: 5
seed: 1
pruner: asha
retries: 1
kubernetes: {image: "train:1", resources: {gpus: 1, nodes: 2}}
