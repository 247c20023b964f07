"""Gradient-boosted trees on the handwritten digits that come with scikit-learn."""

import os
import pickle

from sklearn.datasets import load_digits
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

import hpt

ROUNDS_PER_REPORT = 5


def save(path, model):
    """A job may be killed at any moment, so the file is replaced whole."""
    draft = path.with_suffix(".new")
    draft.write_bytes(pickle.dumps(model))
    os.replace(draft, path)


params = hpt.params(learning_rate=0.1, max_depth=3, min_samples_leaf=5, subsample=0.8, rounds=100)
rounds = params.pop("rounds")

images, labels = load_digits(return_X_y=True)
train_x, val_x, train_y, val_y = train_test_split(
    images, labels, test_size=0.3, stratify=labels, random_state=0
)

trial = hpt.trial()
checkpoint = trial and trial.checkpoint_dir / "model.pickle"
if checkpoint and checkpoint.exists():  # The trial was paused or preempted.
    model = pickle.loads(checkpoint.read_bytes())
    done = model.n_estimators
else:
    # With warm_start, each fit adds trees to those that the model has.
    model = GradientBoostingClassifier(
        **params, max_features="sqrt", warm_start=True, random_state=0
    )
    done = 0

while done < rounds:
    done = min(done + ROUNDS_PER_REPORT, rounds)
    model.set_params(n_estimators=done).fit(train_x, train_y)
    loss = log_loss(val_y, model.predict_proba(val_x))
    print(f"round {done}: val_loss {loss:.4f}")
    if checkpoint and done < rounds:
        save(checkpoint, model)  # Before the report, which may not return.
    hpt.report_metric("val_loss", loss, step=done)

# After the last report: a trial that is preempted before it must have something left to report.
if checkpoint:
    save(checkpoint, model)
