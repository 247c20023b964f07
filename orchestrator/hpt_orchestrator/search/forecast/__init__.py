"""The model behind `sampler: auto` and `pruner: auto`: what will each point's last value be?

`evidence` holds what the study has seen, `scores` makes that comparable, and `process` predicts
from it. `outlook` ranks what could be trained next, within the `allowance`. `forecaster` offers all
that to a scheduler and, as a sampler, to Optuna.

The constants here were tuned together, over all families of docs/benchmarks.md. Change one only
with that benchmark at hand.
"""
