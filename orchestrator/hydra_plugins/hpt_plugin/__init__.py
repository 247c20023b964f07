"""`hydra/launcher=hpt` and `hydra/sweeper=hpt`. docs/hydra.md explains their settings.

Hydra imports these modules whenever any app starts, so they import hpt only to run a sweep.
"""
