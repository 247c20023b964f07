"""Logistic regression on two noisy clouds of points, in NumPy."""

import numpy as np

import hpt

params = hpt.params(lr=0.1, l2=0.01, seed=0)

# Few examples and many features, so that too little l2 overfits.
data = np.random.default_rng(0)
labels = data.choice([-1, 1], 1200)
inputs = data.normal(size=(1200, 100)) + 0.15 * labels[:, None]
train_x, train_y, val_x, val_y = inputs[:200], labels[:200], inputs[200:], labels[200:]

shuffling = np.random.default_rng(params["seed"])
weights = np.zeros(100)
for epoch in range(1, 21):
    for batch in np.split(shuffling.permutation(200), 10):
        x, y = train_x[batch], train_y[batch]
        gradient = -(y / (1 + np.exp(y * (x @ weights)))) @ x / len(batch)
        weights -= params["lr"] * (gradient + params["l2"] * weights)
    val_loss = np.logaddexp(0, -val_y * (val_x @ weights)).mean()
    hpt.report_metric("val_loss", val_loss, step=epoch)
