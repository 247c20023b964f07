"""The labels and annotations that we set or read."""

JOB = "hpt/job"
STUDY = "hpt/study-id"
TRIAL = "hpt/trial"
UPLOAD = "hpt/upload"
# Annotations, since these may be any text.
STUDY_NAME = "hpt/study-name"
PARAMS = "hpt/params"
HOLDS = "hpt/holds"

# Set by controllers, on a Pod.
REPLICA_INDEX = "training.kubeflow.org/replica-index"

QUEUE = "kueue.x-k8s.io/queue-name"
JOB_UID = "kueue.x-k8s.io/job-uid"
"""On a Workload."""
