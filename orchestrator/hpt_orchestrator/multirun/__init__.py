"""Runs a Hydra app's multirun as a study, for the plugins in hydra_plugins/hpt_plugin."""
