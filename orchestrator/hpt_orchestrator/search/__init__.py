"""What to try and when to stop. The only importer of Optuna."""
