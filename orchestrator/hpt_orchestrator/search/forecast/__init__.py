"""The model behind `sampler: auto` and `pruner: auto`: what will each point's last value be?

`evidence` holds what the study has seen, `scores` makes that comparable, and `process` predicts
from it. `outlook` ranks what could be trained next, within the `allowance`. `forecaster` offers all
that to a scheduler and, as a sampler, to Optuna.

`places` locates a point, also one from an earlier space, and `gaps` finds what such points left
out. `guide` models a warm start's rows, which bear only on where new points go.

The constants of a new study were tuned together, over all families of docs/benchmarks.md. Those for
revisions and warm starts were only checked there. Change one only with that benchmark at hand.
"""
