"""Sets each trial's step scale, learns the length of training, and warns where neither is sure."""

import itertools
from collections.abc import Sequence

from hpt._records import PLANNED_STEPS, Record, ReportRecord
from hpt_orchestrator.engine.study_state import Ledger, Live
from hpt_orchestrator.model import doubts, step_scale
from hpt_orchestrator.model.records import Trial, TrialState
from hpt_orchestrator.model.step_scale import Law, Reference, Run
from hpt_orchestrator.model.wording import count, listing

_MOST_PROBES = 2
_MOST_METRICS = 100
_FIX = "Report the epoch as the step, or the number of samples seen."


def _run(trial: Trial) -> Run:
    return Run(trial.params, trial.summary.first_step or 1, trial.summary.last_step or 0)


def _reference(ledger: Ledger) -> Run | None:
    if (known := ledger.record.reference) is None:
        return None
    return Run(ledger.trials[known.trial].params, known.first_step, stretch=known.stretch)


def trainers_epoch(records: Sequence[Record], metric: str) -> float | None:
    """Return the epoch, with its fraction, that the Hugging Face Trainer logs after a metric."""
    if not metric.startswith(("eval_", "eval/")):
        return None
    reports = (record for record in records if isinstance(record, ReportRecord))
    after = itertools.dropwhile(lambda one: one.name != metric or one.step == 0, reports)
    has_runtime = False
    for one in itertools.islice(after, _MOST_METRICS):
        if one.name in ("epoch", "train/epoch"):
            return one.value if has_runtime else None
        has_runtime |= one.name.endswith("runtime")
    return None


def _stretch(live: Live, step: int) -> float | None:
    """Return a trial's steps in all of training or else in an epoch, where its framework says."""
    try:
        (planned,) = live.attempt.notes.get(PLANNED_STEPS, ())
        stretch = float(planned)
    except ValueError:
        stretch = step / live.first_epoch if live.first_epoch else 0
    return stretch if 0 < stretch < 1e12 else None


def _law(ledger: Ledger) -> Law:
    if ledger.law is None:
        ledger.law = step_scale.law_of([_run(ledger.trials[number]) for number in ledger.measured])
    return ledger.law


def set_scale(ledger: Ledger, live: Live, step: int) -> None:
    """Call this once a trial has a first step. A scale that a pruner has used never changes."""
    number, pruner = live.attempt.trial, ledger.study.pruner
    if pruner is None or not ledger.scheduler.compares_trials:
        return
    trial = ledger.trials[number]
    run, law = Run(trial.params, step, stretch=_stretch(live, step)), _law(ledger)
    if (reference := _reference(ledger)) is None:
        ledger.update_study(reference=Reference(number, step, run.stretch))
        reference = run
    scale = step_scale.scale_of(run, reference, law)
    is_unknown = scale is None and law is Law.UNSEEN and not (run.stretch and reference.stretch)
    # A stated max_step suggests that all trials have one length, so less is spent on checking.
    may_probe = trial.is_judged and len(ledger.probes) < (1 if pruner.max_step else _MOST_PROBES)
    if probes := is_unknown and may_probe and step_scale.may_differ(run, reference):
        ledger.tell(
            f"Trial {number} is trained to the end, to learn how its steps compare with others'."
        )
    ledger.update_trial(number, is_scaled=True, scale=scale, probes=probes)
    if scale is not None and not ledger.has_scaled:
        ledger.has_scaled = True
        ledger.tell(
            "Steps count batches, so trials are compared at the same share of their training.",
            routine=False,
        )


def learn_length(ledger: Ledger, number: int) -> None:
    """Call this when a trial has succeeded."""
    trial, reference, known = ledger.trials[number], _reference(ledger), ledger.record.max_step
    if reference is not None and (number in ledger.measured or trial.scale):
        law = _law(ledger)
        if trial.probes:
            ledger.update_trial(number, scale=step_scale.scale_of(_run(trial), reference, law))
        if law is Law.CONSTANT and ledger.has_scaled:
            # Their epochs differ, but their number of steps does not.
            for finished in {*ledger.measured, number}:
                ledger.update_trial(finished, scale=None)
            ledger.update_study(max_step=max(ledger.trials[n].length for n in ledger.measured))
        if number in ledger.measured:
            _warn_of_misjudged(ledger, reference, law)
    length = ledger.trials[number].length
    # The longest counts, since the script may stop a trial early.
    if length > (ledger.record.max_step or 0):
        ledger.update_study(max_step=length)
        if known is not None:
            _warn_of_longer_training(ledger, ledger.trials[number])


def _warn_of_misjudged(ledger: Ledger, reference: Run, law: Law) -> None:
    if law in (Law.UNSEEN, Law.CONSTANT) or reference.stretch:
        return
    unscaled = [
        trial
        for trial in ledger.trials.values()
        if trial.is_scaled and trial.scale is None and trial.is_judged
    ]
    if law is Law.UNCLEAR:
        # Later trials stay unscaled too, so it need not wait for one to be pruned.
        odd = [t for t in unscaled if step_scale.may_differ(_run(t), reference)]
        finished = [ledger.trials[number] for number in ledger.measured]
        if odd or any(trial.probes for trial in finished):
            ends = listing(sorted({t.summary.last_step or 0 for t in finished}), most=5)
            ledger.warn(
                f"{doubts.SCORE}steps",
                f"Steps seem to count batches, and trials ended at steps {ends}. hpt cannot tell "
                f"what share of training a step is, so pruning may favour large batches. {_FIX}",
            )
    else:
        odd = [t for t in unscaled if step_scale.scale_of(_run(t), reference, law)]
        if any(t.state is not TrialState.SUCCEEDED for t in odd):
            ledger.warn(
                f"{doubts.SCORE}steps",
                f"Steps count batches, and {count(len(odd), 'trial')} started before hpt had "
                "learnt that. Those are compared with others at a different share of training, "
                f"so a good one may be pruned. {_FIX}",
            )


def _warn_of_longer_training(ledger: Ledger, trial: Trial) -> None:
    """Trials had one length before the study was run again, so its training has been changed."""
    opened = ledger.record.open_time
    measured = (ledger.trials[number] for number in ledger.measured)
    earlier = [one for one in measured if (one.end_time or 0) < opened]
    lengths = [one.summary.last_step for one in earlier]
    # A parameter that they all shared, such as the epochs in a grid, may be the cause.
    is_explained = any(
        all(one.params.get(name) == earlier[0].params.get(name) != value for one in earlier)
        for name, value in trial.params.items()
    )
    if len(lengths) > 1 and len(set(lengths)) == 1 and not (trial.scale or is_explained):
        ledger.warn(
            f"{doubts.SCORE}length:{lengths[0]}",
            f"Earlier trials ended at step {lengths[0]}, but trial {trial.number} trained to step "
            f"{trial.summary.last_step}. Their scores may not compare.",
        )
