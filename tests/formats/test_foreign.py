import copy
import json
import math
import re
import statistics
import subprocess

import pytest

from hpt_orchestrator.formats.study_writer import native_text
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.spec import yaml_loader
from tests.support import needs
from tests.support.studies import argv, points

CMLE = """\
trainingInput:
  scaleTier: BASIC_GPU
  args: [--epochs, 3]
  hyperparameters:
    maxTrials: 4
    params:
    - {parameterName: keep, type: DOUBLE, minValue: "0.001", maxValue: 1,
       scaleType: UNIT_REVERSE_LOG_SCALE}
    - {parameterName: 2nd-bias, type: CATEGORICAL, categoricalValues: [no, 1.10]}
"""
VERTEX = """\
maxTrialCount: 50
studySpec:
  algorithm: GRID_SEARCH
  metrics: [{metricId: loss, goal: Minimize}]
  measurementSelectionType: BEST_MEASUREMENT
  medianAutomatedStoppingSpec: {}
  parameters:
  - parameterId: depth
    integerValueSpec: {minValue: "1", maxValue: "3"}
    conditionalParameterSpecs:
    - parentIntValues: {values: ["1"]}
      parameterSpec: {parameterId: width, discreteValueSpec: {values: [8, 16]}}
    - parentIntValues: {values: ["2"]}
      parameterSpec:
        parameterId: width
        discreteValueSpec: {values: [32]}
        conditionalParameterSpecs:
        - parentDiscreteValues: {values: [32.0]}
          parameterSpec: {parameterId: norm, categoricalValueSpec: {values: [no]}}
trialJobSpec:
  workerPoolSpecs:
  - containerSpec: {imageUri: train:1, command: [train], args: [--depth=9]}
"""
KATIB = """\
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata: {name: tune, namespace: ml}
spec:
  objective: {type: maximize, goal: 0.9, objectiveMetricName: acc, additionalMetricNames: [loss]}
  algorithm:
    algorithmName: multivariate-tpe
    algorithmSettings: [{name: random_state, value: "7"}]
  earlyStopping: {algorithmName: medianstop}
  maxTrialCount: 6
  parameters:
  - {name: --lr, parameterType: discrete, feasibleSpace: {list: ["1e-3", "0.10", "1"]}}
  trialTemplate:
    primaryContainerName: main
    trialParameters: [{name: rate, reference: --lr}]
    trialSpec:
      apiVersion: batch/v1
      kind: Job
      spec:
        template:
          spec:
            containers:
            - {name: main, image: train:1, command: [train, 1.10, "-r${trialParameters.rate}"]}
"""
WANDB = """\
program: train.py
method: grid
metric: {name: val/loss, target: 0.1}
early_terminate: {type: hyperband, max_iter: 27, s: 2}
parameters:
  amp: {values: [true, false]}
  optimizer:
    parameters:
      decay: {values: [0, 1e-4, no]}
"""
SAMPLES = [
    CMLE,
    VERTEX,
    KATIB,
    WANDB,
    (needs.ROOT / "examples/kubernetes/zenith-job.yaml").read_text(),
]
every_format = pytest.mark.parametrize(
    "text", SAMPLES, ids=["cmle", "vertex", "katib", "wandb", "zenith"]
)


def sweep(parameter, method="random"):
    return f"program: t.py\nmethod: {method}\nrun_cap: 500\nparameters:\n  x: {parameter}\n"


@every_format
def test_converting_twice_changes_nothing(check, text):
    study = check(text)
    again = check(native_text(study))
    assert (again.long_form, native_text(again)) == (study.long_form, native_text(study))


@pytest.mark.parametrize("text", [CMLE, VERTEX])
def test_google_files_may_be_snake_case_json(check, text):
    as_json = json.dumps(yaml_loader.load_mapping(text.replace("1.10", '"1.10"'), "").data)
    snake = re.sub(r'"\w+":', lambda key: re.sub("[A-Z]", r"_\g<0>", key[0]).lower(), as_json)
    assert check(snake).long_form == check(text).long_form


def test_cmle_has_its_own_defaults_and_says_what_it_needs(check):
    study = check(CMLE)
    assert (str(study.objective), study.parallel) == ("maximize training/hptuning/metric", 1)
    assert [collector.kind for collector in study.collectors] == ["hypertune", "tensorboard"]
    assert sum("scaleTier" in note for note in study.notes) == 1
    assert list(study.needs) == ["command"]
    with pytest.raises(InputError, match="command: the file names no program"):
        check(CMLE, to_run=True)


@pytest.mark.parametrize("converted", [False, True])
def test_typed_command_gets_the_flags_unless_it_passes_values_itself(check, converted):
    text = native_text(check(CMLE)) if converted else CMLE
    point = {"keep": 0.5, "_2nd-bias": "1.10"}
    flags = ["--epochs", "3", "--keep=0.5", "--2nd-bias=1.10"]
    assert argv(check(text, command=["train"]), point) == ["train", *flags]
    assert argv(check(text, command=["a && b"]), point)[-1] == " ".join(["a && b", *flags])
    assert argv(check(text, command=["train", "{{keep}}"]), point) == ["train", "0.5"]


def test_cmle_job_folder_is_each_trials_own(check):
    study = check(CMLE, command=["train"], job_dir="/data")
    assert (argv(study, {})[-1], study.checkpoints_dir) == ("--job-dir=/runs/3", "/data")
    shared = check(CMLE, command=["train", "--job-dir", "out"])
    assert shared.collectors[1].path == "out/{{trial.ordinal}}"
    moved = check(CMLE, collect=["tensorboard=tb/{{trial.number}}"])
    assert [c.path for c in moved.collectors] == [None, "tb/{{trial.number}}"]


def test_reverse_log_is_dense_near_the_top(check):
    drawn = [p["keep"] for p in points(check(CMLE, settings=["sampler=random"]), 200)]
    assert 0.94 < statistics.median(drawn) < 0.99
    assert min(drawn) >= 0.001 and max(drawn) <= 1


def test_vertex_children_may_share_a_flag_and_tuned_flags_come_last(check):
    study = check(VERTEX)
    assert [" ".join(argv(study, point)) for point in points(study, 9)] == [
        "train --depth=9 --depth=1 --width=8",
        "train --depth=9 --depth=1 --width=16",
        "train --depth=9 --depth=2 --width=32 --norm=no",
        "train --depth=9 --depth=3",
    ]
    assert (str(study.objective), study.pruner.name) == ("minimize loss (best)", "median")


def test_katib_keeps_its_meaning(check):
    study = check(KATIB, to_run=True)
    assert (str(study.objective), study.objective.target) == ("maximize acc (best)", 0.9)
    assert (study.name, study.site, study.parallel, study.seed) == ("tune", "kubernetes/ml", 3, 7)
    assert (study.pruner.min_step, study.pruner.options) == (4, {"n_startup_trials": 3})
    assert (study.collectors[0].kind, study.collectors[0].metrics) == ("pairs", ("acc", "loss"))
    with_variable = KATIB.replace("image:", "env: [{name: EPOCHS, value: 3}], image:")
    here = check(with_variable, to_run=True, backend="local")
    assert here.env["EPOCHS"] == "3"
    assert sorted(argv(here, p)[1:] for p in points(here, 3)) == [
        ["1.10", flag] for flag in ("-r0.10", "-r1", "-r1e-3")
    ]


def test_katib_template_may_be_a_config_map_in_the_same_file(check):
    experiment, job = KATIB.split("    trialSpec:\n")
    experiment += "    configMap: {configMapName: jobs, templatePath: job.yaml}\n"
    assert list(check(experiment).needs) == ["kubernetes.template"]
    config_map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: jobs}\ndata:\n  job.yaml: |\n"
    assert check(f"{experiment}---\n{config_map}{job}").long_form == check(KATIB).long_form


def test_kind_that_cannot_be_launched_converts_and_is_named_by_run(check):
    text = KATIB.replace("batch/v1", "kubeflow.org/v1").replace("kind: Job", "kind: TFJob")
    text = text.replace("containers:", "steps:")
    for one in (text, native_text(check(text))):
        with pytest.raises(InputError, match="cannot launch this TFJob"):
            check(one, to_run=True)


@pytest.mark.parametrize(
    ("macro", "arguments"),
    [
        ("args", ["--amp=True", "--optimizer.decay=0"]),
        ("args_no_equals", ["--amp", "True", "--optimizer.decay", "0"]),
        ("args_no_hyphens", ["amp=True", "optimizer.decay=0"]),
        ("args_append_hydra", ["+amp=True", "+optimizer.decay=0"]),
        ("args_override_hydra", ["++amp=True", "++optimizer.decay=0"]),
        ("args_no_boolean_flags", ["--amp", "--optimizer.decay=0"]),
        ("unknown", []),
    ],
)
def test_wandb_macro_shapes_the_arguments(check, macro, arguments):
    text = WANDB + "command:\n- ${env}\n- ${interpreter}\n- ${program}\n- ${" + macro + "}"
    (point,) = points(check(text), 1)
    assert argv(check(text), point) == ["python", "train.py", *arguments]
    assert argv(check(text, command=["other"]), point) == ["other", *arguments]


@pytest.mark.parametrize(("program", "macro"), [("echo", "args_json"), ("cat", "args_json_file")])
def test_wandb_json_reaches_the_program(check, tmp_path, program, macro):
    study = check(sweep("{value: it's}") + f"command: [{program}, '${{{macro}}}']")
    words = [word.replace("/runs/3", str(tmp_path)) for word in argv(study, {"x": "it's"})]
    assert json.loads(subprocess.check_output(words)) == {"x": "it's"}


def test_wandb_defaults_and_hyperband(check):
    study = check(WANDB, to_run=True)
    assert (str(study.objective), study.planned_trials) == ("minimize val/loss (best)", 6)
    assert (study.pruner.name, study.pruner.min_step, study.pruner.max_step) == ("asha", 3, 27)


@pytest.mark.parametrize(
    ("parameter", "method", "meaning"),
    [
        ("{min: 0, max: 1}", "random", "int from 0 to 1"),
        ("{min: 0, max: 1.0}", "random", "float from 0.0 to 1.0"),
        ("{distribution: log_uniform, min: 0, max: 1}", "random", f"1.0 to {math.e}, log"),
        ("{distribution: inv_log_uniform, min: -1, max: 0}", "random", f"1.0 to {math.e}, log"),
        ("{distribution: q_uniform, min: 3, max: 19, q: 8}", "random", "int from 0 to 16 in"),
        ("{distribution: q_uniform, min: 3, max: 19, q: 8}", "grid", "int from 3 to 11 in"),
        ("{distribution: q_uniform, min: 1, max: 5}", "random", "float from 1.0 to 5.0 in"),
    ],
)
def test_wandb_distribution_keeps_its_meaning(check, parameter, method, meaning):
    assert meaning in check(sweep(parameter, method)).space.describe()["x"]


def test_vertex_study_with_two_metrics_has_two_objectives(check):
    unpruned = "".join(line for line in VERTEX.splitlines(True) if "median" not in line)
    study = check(unpruned.replace("Minimize}", "Minimize}, {metricId: b}"))
    assert [(one.metric, one.goal) for one in study.objectives[1:]] == [("b", "maximize")]


def test_wandb_quantised_log_gives_whole_multiples_with_the_small_ones_likelier(check):
    study = check(sweep("{distribution: q_log_uniform_values, min: 8, max: 512, q: 8}"))
    drawn = [int(argv(study, p)[-1].removeprefix("--x=")) for p in points(study, 200)]
    assert all(x % 8 == 0 and 8 <= x <= 512 for x in drawn)
    assert 40 <= statistics.median(drawn) <= 96


def test_wandb_log_normal_has_its_mean_and_spread(check):
    study = check(sweep("{distribution: log_normal, mu: -5, sigma: 2}"))
    logs = [math.log(point["x"]) for point in points(study, 300)]
    assert (statistics.mean(logs), statistics.stdev(logs)) == pytest.approx((-5, 2), abs=0.35)


def test_wandb_key_that_means_nothing_is_noted_but_a_slip_is_refused(check):
    assert any("owner" in note for note in check(WANDB + "owner: me").notes)
    for slip in ("goal: maximize", "runcap_s: 3", "lr: {values: [1]}"):
        with pytest.raises(InputError, match=":10: "):
            check(WANDB + slip)


def test_zenith_manifest_brings_its_config_map_and_its_line_numbers(check):
    text = SAMPLES[-1]
    study = check(text, to_run=True)
    assert [one["kind"] for one in study.settings.template] == ["PyTorchJob", "ConfigMap"]
    line = text[: text.index("n_trials")].count("\n") + 1
    with pytest.raises(InputError, match=f"sweep.yaml:{line}: n_trials: must be a whole number"):
        check(re.sub(r"n_trials: \d+", "n_trials: many", text))


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (CMLE, "maxTrials", "maxTrails", ":5: .*Did you mean maxTrials"),
        (CMLE, "scaleTier: BASIC_GPU", "goal: MINIMIZE", ":2: .*belongs under hyperparameters"),
        (CMLE, "maxTrials: 4", "resumePreviousJobId: j", ":5: .*resumePreviousJobId"),
        (CMLE, "maxTrials: 4", "algorithm: GRID_SEARCH", ":7: .*makes no grid"),
        (CMLE, '"0.001"', "0", ":7: .*log needs a min above 0"),
        (VERTEX, "medianAutomated", "decayCurve", ":6: .*decayCurveStoppingSpec"),
        (VERTEX, '["2"]', '["1"]', ":15: .*both could be active"),
        (VERTEX, '["2"]', '["7"]', ":14: .*7 is not a value of depth"),
        (VERTEX, "Minimize}", "Minimize}, {metricId: b, safetyConfig: {a: 1}}", ":4: .*no safety"),
        (KATIB, "multivariate-tpe", "pbt", ":7: .*no pbt algorithm"),
        (KATIB, "v1beta1", "v1alpha3", ":1: .*not kubeflow.org/v1alpha3"),
        (KATIB, "Parameters.rate", "Parameters.rat", ":23: .*Did you mean rate"),
        (KATIB, "ContainerName: main", "ContainerName: x", ":20: .*container named x"),
        (WANDB, "values: [true, false]", "distribution: beta", ":6: .*no beta distribution"),
        (WANDB, "method: grid", "method: custom", ":2: .*custom scheduler"),
        (WANDB, "parameters:\n  amp", "---\nparameters:\n  amp", ":6: .*Remove the ---"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name_and_line(check, text, old, new, message):
    with pytest.raises(InputError, match=message):
        check(text.replace(old, new))


def _paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _paths(value[key], (*path, key))


@every_format
def test_wrong_value_anywhere_gets_a_message_and_never_a_traceback(check, text):
    *others, data = (document.data for document in yaml_loader.load_all(text, ""))
    refused = 0
    for path in list(_paths(data))[1:]:
        for wrong in (None, [[]]) if len(str(path)) % 2 else (-1, {"a": 1}):
            parent = changed = copy.deepcopy(data)
            for key in path[:-1]:
                parent = parent[key]
            parent[path[-1]] = wrong
            try:
                native_text(check("\n---\n".join(map(json.dumps, [changed, *others]))))
            except InputError as error:
                assert "sweep.yaml" in str(error)
                refused += 1
    assert refused


def test_cmle_file_runs_with_a_command_after_dashes_and_converts_to_the_same(project):
    (project.folder / "sweep.yaml").write_text(CMLE)
    project.script("note(*sys.argv[1:3]); hpt.report_metric('training/hptuning/metric', 1)")
    assert "will need: command" in project.hpt("check", "sweep.yaml").stdout
    (project.folder / "native.yaml").write_text(project.hpt("convert", "sweep.yaml").stdout)
    command = ("--", "python", "train.py")
    project.hpt("run", "sweep.yaml", "--trials", 2, "--parallel", 2, *command)
    assert (project.states("sweep"), project.notes()) == (["succeeded"] * 2, ["--epochs 3"] * 2)
    assert "Resuming" in project.hpt("run", "native.yaml", "--trials", 3, *command).output
    assert project.states("sweep") == ["succeeded"] * 3
