"""How much each parameter matters, if the study can tell.

A parameter's worth is how far the score moves, as a root mean square, when it alone is drawn again
from the whole space. Where the sampler chose to look does not come into that.

`outcomes` gives each point a final score, also one that was pruned. `surfaces` draws functions that
could have given those scores, and `shares` answers only if they agree on the order.

The constants were chosen together. Change one only with `benchmarks/importances.py` at hand.
"""
