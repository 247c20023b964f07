"""Fits a line by gradient descent. Put your own training here, and keep the two calls to hpt."""

import random
import time

import hpt

# The trial's values in a study; these defaults when you run `python train.py` yourself.
params = hpt.params(lr=0.01, momentum=0.0)

random.seed(0)
inputs = [random.gauss(0, 1) for _ in range(300)]
data = [(x, 3 * x + random.gauss(0, 0.1)) for x in inputs]
training, validation = data[:200], data[200:]

weight = velocity = 0.0
for epoch in range(1, 10):
    gradient = sum(2 * (weight * x - y) * x for x, y in training) / len(training)
    velocity = params["momentum"] * velocity - params["lr"] * gradient
    weight += velocity
    time.sleep(0.25)  # As if it were real work, so that you can watch.

    loss = sum((weight * x - y) ** 2 for x, y in validation) / len(validation)
    print(f"epoch {epoch}: val_loss {loss:.4f}")
    hpt.report_metric("val_loss", loss, step=epoch)  # A pruned trial ends here.
