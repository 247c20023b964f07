"""Puts advice, which the engine gives in a study file's keys, in those of a Hydra user.

Only whole phrases and dotted keys are replaced, so that a script's own words stay as they are.
"""

import re
from collections.abc import Callable

from hpt_orchestrator.cli import output
from hpt_orchestrator.client.revision_steps import SWEEP_VARIABLE, is_hydra_sweeper
from hpt_orchestrator.client.views import StudyView

# A log's line, a parameter and its range, or a field of a trial other than its reason.
_USERS_LINE = re.compile(r"  (\| |(?!Reason)[A-Z][\w ]*: |\S+  )")
# Where a script's last words are quoted, they end the sentence.
_QUOTED = re.compile(r"(?:exited with code \d+|last line was|nearest line is): ")
_LAUNCHERS_KEYS = {
    "resources.gpus": "gpus_per_node",
    "resources.cpus": "cpus_per_task",
    "resources.memory": "mem_gb",
    "resources.nodes": "nodes",
    "slurm.time": "timeout_min",
    "slurm.resume_on_timeout": "max_num_timeout",
    **{f"slurm.{k}": k for k in ("partition", "qos", "account", "constraint", "gres", "setup")},
}
_STUDYS_KEYS = (
    r"budget\.(?:patience|gpu_hours)|checkpoints\.keep|local\.[a-z_]+|kubernetes\.[a-z_]+"
    r"|objective\.(?:use|target)"
    r"|max_failed_trials|stall_timeout|stop_grace|max_log_size|max_spool_size|resume_args"
)


def advise(sweeper: bool, backend: str = "local") -> None:
    """From now on, print advice for hpt's sweeper, or else for its launcher."""
    output.rewording[:] = [rewording(sweeper, backend)]


def advise_for(study: StudyView) -> None:
    spec = study.spec
    told = (spec.get("env") or {}).get(SWEEP_VARIABLE)
    if told is None:
        output.rewording.clear()
    elif not output.rewording:
        advise(is_hydra_sweeper(study), spec.get("backend", "local"))


def rewording(sweeper: bool, backend: str) -> Callable[[str], str]:
    rules = [(re.compile(old), new) for old, new in _rules(sweeper, backend)]

    def reword(line: str) -> str:
        if _USERS_LINE.match(line):
            return line
        quoted = _QUOTED.search(line)
        ours, theirs = (line[: quoted.end()], line[quoted.end() :]) if quoted else (line, "")
        for old, new in rules:
            ours = old.sub(new, ours)
        return ours + theirs

    return lambda message: "\n".join(map(reword, message.split("\n")))


def _rules(sweeper: bool, backend: str) -> list[tuple[str, str]]:
    owner = f"hydra.{'sweeper' if sweeper else 'launcher'}"
    parallel = f"{owner}.{'n_jobs' if sweeper else 'array_parallelism'}"
    more = f"Raise {owner}.n_trials" if sweeper else "Add values to the sweep"
    timeout = f"{owner}.study.trial_timeout" if backend == "slurm" else "hydra.launcher.timeout_min"
    pruner = f"{owner}.pruner" if sweeper else f"{owner}.study.pruner"
    # A name in quotes is a metric's, and one before = is a parameter's.
    start, end = r"(?<![\w./\"'-])", r"(?![\w/(=-]|\.\w)"
    return [
        # The place of an error is a setting already, and the study file's key adds nothing to it.
        (r"^(hydra\.\w+\.(?!study:)[\w.]+): (?:resources|slurm|objective)\S*: ", r"\1: "),
        (r"Raise --trials, or pass", f"{more}, or set"),
        (r"pass --revise", f"set {owner}.revise=true"),
        (r", --revise changes it,", ","),  # A sweep does not hand itself over to another process.
        (r"--revise(?= reads| takes)", f"{owner}.revise=true"),
        (r"(?<= )--warm-start ", f"+{owner}.study.warm_start="),
        (r"pass --name ", f"set {owner}.study_name="),
        (r"(?<=another )--name|--name(?= starts)", f"{owner}.study_name"),
        (r"(?<=ass )--backend |(?<=with )--backend ", "hydra.launcher.backend="),
        (r"with --backend, or add local: .*", "in hydra.launcher.backend, or ask for one node."),
        (r"--set resources\.gpus=", "hydra.launcher.gpus_per_node="),
        (r"(?<=With )--gpus ", "hydra.launcher.gpus_per_node="),
        (r"(?<=With )--preload", f"+{owner}.study.local.preload=true"),
        (r"`hpt run` resumes it", "The same command resumes it"),
        (
            r'Call hpt\.report_metric\("return_value[.\d]*", value\) in the script',
            f"Return the score from the app's function, or name a metric in {owner}.metric",
        ),
        (r"objective\.metric: ", f"{owner}.metric="),
        (r"`pruner: (\w+)`", rf"++{pruner}=\1"),
        (r"`pruner\.(\w+): (\w+)`", rf"\1: \2 in {pruner}"),
        (rf"{start}pruner\.(min_step|max_step|pause){end}", rf"{pruner}.\1"),
        (r"`parallel`", parallel),
        (r"set parallel: ", f"set {parallel}="),
        (r"`trials`", f"{owner}.n_trials"),
        (r"the study's `slurm` (?:and|or) `resources`|`resources`", "hydra.launcher's settings"),
        (r"Install it for the Python that `command` runs", "Install it for the app's Python"),
        (r"slurm\.resume_on_timeout: true", "slurm.resume_on_timeout"),
        (r"with slurm: \{resources: \{gpus: 1\}\}", "with hydra.launcher.gpus_per_node=1"),
        (r'slurm: \{gres: "shard:1"\}', "hydra.launcher.gres=shard:1"),
        (rf"{start}slurm\.options\.", "hydra.launcher.additional_parameters."),
        (rf"{start}trial_timeout{end}", timeout),
        *(
            (f"{start}{re.escape(key)}{end}", f"hydra.launcher.{ours}")
            for key, ours in _LAUNCHERS_KEYS.items()
        ),
        (rf"(?<!: ){start}({_STUDYS_KEYS}){end}", rf"{owner}.study.\1"),
    ]
