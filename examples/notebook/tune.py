# %% [markdown]
# # From a study to a plot
#
# Run these cells in VS Code, Spyder or Jupytext, or run `python tune.py`, in this folder.
# They need pandas.

# %%
import sys

import optuna
import plotly.express as px

from hpt_orchestrator.client import create_study

study = create_study(
    {
        "name": "notebook",
        "command": [sys.executable, "train.py"],
        "parameters": {
            "lr": {"min": 1e-3, "max": 1.0, "log": True},
            "l2": {"min": 1e-4, "max": 1.0, "log": True},
        },
        "repeats": {"seed": [0, 1]},
        "objective": {"metric": "val_loss", "goal": "minimize"},
        "trials": 6,
        "parallel": 2,
        "seed": 1,
    }
)

# %% [markdown]
# The study runs in the background. Interrupting a cell does not stop it; `study.stop()` does.

# %%
for trial in study.follow():
    print(f"trial {trial.number} {trial.state}: {trial.value}")
print(study.wait())

# %% [markdown]
# Each point was trained with two seeds. `low` and `high` bound its mean at 95%.

# %%
points = study.points_dataframe().sort_values("rank")
print(points[["point", "mean", "std", "low", "high", "tied", "params.lr", "params.l2"]])

# %%
curves = study.curves_dataframe("val_loss")
figure = px.line(
    curves, x="step", y="value", color="point", line_group="trial", labels={"value": "val_loss"}
)
figure.write_html("curves.html")  # In a notebook, figure.show() draws it in place.

# %% [markdown]
# Optuna's own analyses and plots work on a copy.

# %%
print(optuna.importance.get_param_importances(study.to_optuna()))
