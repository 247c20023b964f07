"""A small network on the handwritten digits that come with scikit-learn."""

import pickle

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import hpt

params = hpt.params(lr=0.001, alpha=0.0001, width=64, activation="relu", epochs=27, seed=0)

images, labels = load_digits(return_X_y=True)
train_x, val_x, train_y, val_y = train_test_split(
    images.reshape(-1, 8, 8) / 16, labels, test_size=0.3, stratify=labels, random_state=0
)
# Shifting each image by a pixel in every direction gives nine times the data.
shifts = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)]
train_x = np.concatenate([np.roll(train_x, shift, axis=(1, 2)) for shift in shifts])
train_y = np.tile(train_y, len(shifts))

model = MLPClassifier(
    hidden_layer_sizes=(params["width"], params["width"]),
    activation=params["activation"],
    alpha=params["alpha"],
    learning_rate_init=params["lr"],
    batch_size=64,
    random_state=params["seed"],
)
for epoch in range(1, params["epochs"] + 1):
    model.partial_fit(train_x.reshape(-1, 64), train_y, classes=range(10))
    accuracy = model.score(val_x.reshape(-1, 64), val_y)
    print(f"epoch {epoch}: loss {model.loss_:.4f}, val_accuracy {accuracy:.4f}")
    hpt.report_metric("val_accuracy", accuracy, step=epoch)

if trial := hpt.trial():
    (trial.checkpoint_dir / "model.pickle").write_bytes(pickle.dumps(model))
