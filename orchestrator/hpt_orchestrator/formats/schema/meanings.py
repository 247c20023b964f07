"""What an editor says of each key. A block inherits the keys of its bases."""

from collections.abc import Mapping

from hpt_orchestrator.formats.native import algorithms
from hpt_orchestrator.formats.native.backends import BackendBlock, LocalBlock, ResourcesBlock
from hpt_orchestrator.formats.native.checkpoints import CheckpointsBlock
from hpt_orchestrator.formats.native.collect import CollectBlock
from hpt_orchestrator.formats.native.goals import BudgetBlock, ObjectiveBlock
from hpt_orchestrator.formats.native.kubernetes import KubernetesBlock
from hpt_orchestrator.formats.native.parameters import AnyParameter
from hpt_orchestrator.formats.native.ray import RayBlock
from hpt_orchestrator.formats.native.reader import StudyBlock
from hpt_orchestrator.formats.native.slurm import SlurmBlock

_STARTUP = {"n_startup_trials": "How many points are drawn at random first."}
_INTERVAL = {"interval_steps": "Judge only every so many steps."}
_PAUSE = {"pause": "Pause a trial that is behind, and resume it if it earns promotion."}
_KEEP_JOBS = {"keep_jobs": "Leave finished jobs in the cluster until `hpt delete`."}
_QUEUE = {"queue_timeout": "How long a trial may wait to be placed."}

MEANINGS: Mapping[type, Mapping[str, str]] = {
    StudyBlock: {
        "name": "Running a name again resumes that study. By default, the file's or its folder's.",
        "command": "What a trial runs: a string in sh, a list as it is. {{lr}} is a parameter's "
        "value, and {{args}} is --name=value for each.",
        "resume_args": "Added to the command when the trial's checkpoint folder is not empty.",
        "env": "Variables for each trial. They may hold placeholders.",
        "workdir": "Where the command runs, from this file's folder.",
        "parameters": "The search space. Each is a range, a list, a constant or an expr.",
        "points": "Sets of values to run first. With no parameters to search, the whole study.",
        "require": "Conditions that every point must meet, such as batch_size >= 32 or lr < 0.01.",
        "repeats": "Seeds or folds, as in {seed: [0, 1, 2]}. A point scores the mean of a trial "
        "for each.",
        "objective": "The metric to minimize or maximize, or a list of them.",
        "trials": "How many points to try, in all runs together.",
        "budget": "Limits that end the study before its trials are used up.",
        "parallel": "Trials at a time. By default what the local GPUs fit, else 1.",
        "seed": "The sampler's seed.",
        "sampler": "What chooses the points. By default a grid for a small space, else tpe.",
        "pruner": "What stops hopeless trials. With none, nothing is pruned.",
        "resources": "What a trial needs on each of its nodes.",
        "checkpoints": "Where trials' checkpoint folders are, and how many are kept.",
        "max_failed_trials": "The study fails when this many trials have.",
        "retries": "How often a trial that crashes is run again.",
        "stop_grace": "A stopped trial's time to end before SIGKILL, such as 90s.",
        "trial_timeout": "The longest that a trial may run, such as 2h.",
        "stall_timeout": "The longest that a trial may be silent, such as 30m.",
        "study_timeout": "The longest that the study may run, such as 1d.",
        "max_log_size": "The most that an attempt keeps of its log, such as 500Mi.",
        "max_spool_size": "The most that an attempt keeps of its spooled reports, such as 500Mi.",
        "backend": "Where trials run.",
        "local": "Settings for trials on this machine.",
        "kubernetes": "Settings for trials on Kubernetes.",
        "slurm": "Settings for trials on Slurm.",
        "ray": "Settings for trials on Ray.",
        "collect": "Where to find the metrics of a script that does not use the SDK.",
        "wandb": "Group and name each trial's own W&B run.",
    },
    AnyParameter: {
        "type": "Inferred if left out. A range from 0 to 1 must say float or int.",
        "min": "The lowest value.",
        "max": "The highest value.",
        "log": "Draw on a log scale. With reverse, values are dense near max.",
        "step": "The distance between values, counted from min.",
        "choices": "The values to choose from.",
        "value": "A constant, which may be a list.",
        "expr": "Arithmetic on other parameters, such as lr / 10.",
        "arg": "Its part of {{args}}: flag, spread, none, or a flag's name such as --lr.",
        "when": "It exists only when these parameters have these values, as in {optimizer: sgd}.",
    },
    ObjectiveBlock: {
        "metric": "The name that the script reports.",
        "goal": "Whether lower or higher is better.",
        "use": "Which of a trial's reports is its score.",
        "target": "The study ends once a point scores this or better.",
    },
    BudgetBlock: {
        "gpu_hours": "The study ends when its trials have used this much GPU time.",
        "patience": "The study ends after this many points with no new best.",
    },
    CheckpointsBlock: {
        "dir": "Each trial gets a folder below this one. By default, in the state folder.",
        "keep": "Keep all folders, or only those of the best so many points.",
    },
    CollectBlock: {
        "regex": "An RE2 pattern for lines. Its one group is the objective, or else named groups "
        "are metrics.",
        "pairs": "Read name=value pairs; or a pattern with a group for each of the two.",
        "json": "Read one JSON object from each line.",
        "tensorboard": "Read the scalars in the event files below this folder.",
        "hypertune": "Read what the cloudml-hypertune package reports.",
        "file": "Read this file in place of the log.",
        "metrics": "Keep only these names, and the objective.",
    },
    ResourcesBlock: {
        "gpus": "Whole GPUs, or a share of one such as 0.25.",
        "cpus": "Cores.",
        "memory": "A size such as 8Gi. It needs a cluster.",
        "nodes": "How many machines a trial spans. The command runs once on each.",
    },
    BackendBlock: {
        "resources": "Overrides the study's resources on this back end.",
        "env": "Overrides the study's variables on this back end.",
        "parallel": "Overrides the study's parallel on this back end.",
    },
    LocalBlock: {"devices": "The GPUs to use, by number or UUID."},
    KubernetesBlock: {
        "kind": "What each trial is. By default a PyTorchJob, which needs Kubeflow's operator.",
        "context": "By default, your kubeconfig's.",
        "namespace": "By default, your kubeconfig's.",
        "template": "Your own Job or PyTorchJob: a file, or the manifest itself.",
        "container": "The template's container that trains.",
        "image": "The training image.",
        "image_pull_policy": "When the image is pulled.",
        "workdir": "Where the command runs in the container. By default, the image's.",
        "master": "With false, a PyTorchJob has Workers only.",
        "min_nodes": "Makes the job elastic, from this many nodes up to resources.nodes.",
        "queue": "Kueue's queue name.",
        "labels": "For the job and its Pods.",
        "annotations": "For the job and its Pods.",
        "service_account": "The Pods' service account.",
        "pull_secrets": "Secrets for pulling the image.",
        "env_from": "A list of {secret: NAME} and {config_map: NAME}.",
        "gpu_resource": "What resources.gpus asks for. By default, nvidia.com/gpu.",
        "checkpoint_claim": "A volume claim on which each trial gets its checkpoint folder.",
        "inject_sdk": "Mount hpt's SDK into an image that lacks it.",
        "patience": "How long an image pull may fail, or a Secret be missing.",
        **_KEEP_JOBS,
        **_QUEUE,
    },
    SlurmBlock: {
        "partition": "One partition, or several.",
        "time": "Each job's time limit, such as 30m or 1-12:00:00.",
        "gres": "sbatch's --gres, such as gpu:1.",
        "account": "sbatch's --account.",
        "qos": "sbatch's --qos.",
        "constraint": "sbatch's --constraint.",
        "options": "Other long options of sbatch, with no dashes in front.",
        "setup": "Shell lines that run before the command, such as module load cuda.",
        "srun_args": "Further arguments for srun.",
        "resume_on_timeout": "How often a trial that meets the time limit is submitted again, or "
        "true.",
    },
    RayBlock: {
        "address": "The address of Ray's job server.",
        "runtime_env": "Ray's runtime environment for each job, as in {pip: [torch]}.",
        "upload": "Whether the working folder is sent to the cluster.",
        "custom_resources": "Ray's custom resources that each trial needs.",
        **_KEEP_JOBS,
        **_QUEUE,
    },
    algorithms.Tpe: {
        **_STARTUP,
        "n_ei_candidates": "How many candidates each point is chosen from.",
        "multivariate": "Model the parameters jointly.",
        "group": "Model conditional parameters jointly, in the groups in which they occur.",
        "constant_liar": "Steer away from points that are still running.",
    },
    algorithms.CmaEs: {
        **_STARTUP,
        "popsize": "Points in a generation.",
        "sigma0": "The first standard deviation.",
        "consider_pruned_trials": "Learn from pruned trials too.",
        "use_separable_cma": "A diagonal covariance, for many parameters.",
        "with_margin": "CMA-ES with margin, for stepped parameters.",
        "lr_adapt": "Adapt its learning rate, for noisy objectives.",
    },
    algorithms.Gp: {**_STARTUP, "deterministic_objective": "Assume that scores have no noise."},
    algorithms.Qmc: {"qmc_type": "Which sequence.", "scramble": "Randomise the sequence."},
    algorithms.Nsga2: {
        "population_size": "Points in a generation.",
        "mutation_prob": "The chance that a parameter is drawn anew.",
        "crossover_prob": "The chance that a child has two parents.",
        "swapping_prob": "The chance that a crossover swaps a parameter.",
    },
    algorithms.Steps: {
        "min_step": "The first step that is judged, in the script's own steps.",
        "max_step": "The step at which training is complete. No trial is pruned from there on.",
    },
    algorithms.Hyperband: {
        "reduction_factor": "One in so many trials passes each rung.",
        "bootstrap_count": "How many trials must reach a rung before any passes it.",
    },
    algorithms.Asha: {**_PAUSE, "min_early_stopping_rate": "How many rungs are skipped at first."},
    algorithms.Auto: _PAUSE,
    algorithms.Median: {
        "n_startup_trials": "Nothing is pruned until this many trials have succeeded.",
        "n_min_trials": "How many trials must have reached a step before it is judged.",
        **_INTERVAL,
    },
    algorithms.Threshold: {
        "lower": "Prune a trial that reports less.",
        "upper": "Prune a trial that reports more.",
        **_INTERVAL,
    },
}
