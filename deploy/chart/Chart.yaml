apiVersion: v2
name: hpt
description: Hyperparameter tuning that runs trials as PyTorchJobs or Jobs
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
