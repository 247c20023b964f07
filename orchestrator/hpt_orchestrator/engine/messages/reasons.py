"""Writes the reason why a trial did not succeed: what happened, then what to do."""

import re
import signal
from collections.abc import Mapping, Sequence
from dataclasses import replace

from hpt_orchestrator.backends.interface import REPLICA_PREFIX
from hpt_orchestrator.engine.reports.sources import fence, notes
from hpt_orchestrator.model.collector import Collector
from hpt_orchestrator.model.patterns import COLON
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import TrialState
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.terminal import TQDM_BAR
from hpt_orchestrator.model.wording import count, listing, nearest_metric

_HYDRA_FOOTER = "Set the environment variable HYDRA_FULL_ERROR"
_TAIL_LINES = 20
_LONGEST_LINE = 400
# A back end names the replica, and torch the rank.
_RANK_PREFIX = re.compile(rf"^(?:{REPLICA_PREFIX})?(?:\[\w*\d+\]: ?)?")
_EXCEPTION = re.compile(r"[A-Za-z_][\w.]*(:( .*)?)?")
_UNTRACED = re.compile(r"(\w+Error: |\S+: error: |\S+: can't open file )")
_BAR = re.compile(f"{TQDM_BAR.pattern}|━━")
_RANK_SIGNAL = re.compile(r"exitcode\s*:\s*-(\d{1,2})\b")
_LAUNCHER_ERRORS = ("ChildFailedError", "ProcessRaisedException", "SignalException")
_PEER_GONE = re.compile(r"Connection (closed|reset) by peer|DistNetworkError")
_GPU_MEMORY = re.compile(
    r"\b(?i:CUDA|HIP|MPS backend|on GPU:\d+)\b[^\n]{0,30}out of memory"
    r"|ResourceExhaustedError|RESOURCE_EXHAUSTED: (Out of memory|Failed to allocate)"
    r"|CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation|(torch|cupy)\S*OutOfMemoryError"
    r"|CU(BLAS|DNN)_STATUS_\w*ALLOC\w*_FAILED|Dst tensor is not initialized"
)
# TensorFlow's error is followed by the whole stack of the operation that failed.
_LONG_ERROR = "Graph execution error:"
_OUT_OF_GPU_MEMORY = (
    "It ran out of GPU memory. Lower the batch size, or run fewer trials on a card."
)
_HOST_MEMORY = re.compile(
    r"MemoryError|can't allocate memory|Cannot allocate memory|std::bad_alloc"
)
_SIGNAL_ADVICE = {
    "SIGKILL": "If nobody killed it, the kernel did, for lack of memory: dmesg would say so.",
    "SIGSEGV": "Native code crashed. Set PYTHONFAULTHANDLER=1 in env to see where.",
    "SIGABRT": "Native code gave up. Set PYTHONFAULTHANDLER=1 in env to see where.",
    "SIGBUS": "With DataLoader workers, this usually means that /dev/shm is too small.",
    "SIGILL": "A library was built for a newer processor than this one.",
}


def with_tail(reason: Reason, log: Sequence[str]) -> Reason:
    return replace(reason, log_tail="\n".join(line[:_LONGEST_LINE] for line in log[-_TAIL_LINES:]))


def verdict(outcome: TrialState, values: Mapping[str, float], step: int, why: str) -> Reason:
    seen = listing(f"{name} was {value:.6g}" for name, value in values.items())
    code = Cause.PAUSED if outcome is TrialState.PAUSED else Cause.PRUNED
    return Reason(code, f"{seen} at step {step}, {why}.")


def not_finite(metric: str, value: float, step: int | None) -> Reason:
    return Reason(
        Cause.NOT_FINITE,
        f"{metric} was {value} at step {step}. Training diverged; "
        "a lower learning rate or gradient clipping usually helps.",
    )


def nothing_returned(metric: str) -> Reason:
    return Reason(
        Cause.METRIC_MISSING,
        "The function returned nothing and reported nothing. "
        f'Return the score, or call hpt.report_metric("{metric}", value).',
    )


def metric_missing(metric: str, counts: Mapping[str, int], other_ranks: Sequence[str]) -> Reason:
    message = f'It never reported "{metric}". '
    if metric in other_ranks:
        message += "Another rank did, but only global rank 0's reports count. Report it there."
    elif not counts:
        message += f'It reported nothing. Call hpt.report_metric("{metric}", value) in the script.'
    else:
        near = nearest_metric(metric, counts)
        names = sorted(counts, key=lambda name: name != near)
        reported = listing(f'"{name}" ({count(counts[name], "time")})' for name in names)
        message += f"It reported {reported}. "
        message += (
            _suggestion(near) if near else "Report it too, or make one of these the objective."
        )
    return Reason(Cause.METRIC_MISSING, message)


def _suggestion(metric: str) -> str:
    return f"Did you mean objective.metric: {metric}?"


def not_collected(
    study: Study, metric: str, counts: Mapping[str, int], noted: Mapping[str, Sequence[str]]
) -> Reason:
    places = listing(dict.fromkeys(map(_place, study.collectors)), "or")
    said = [f'No number for "{metric}" came from {places}.']
    if texts := noted.get(notes.NO_NUMBER):
        said.append(f'A line matched, but gave "{texts[-1]}", which is not a number.')
    if texts := noted.get(notes.NO_STEP):
        said.append(f'A line matched, but gave the step "{texts[-1]}", which is no whole number.')
    if others := noted.get(notes.OTHER_COLLECTOR):
        said.append(f"`collect: {others[-1]}` would read it.")
    if names := list(dict.fromkeys([*counts, *noted.get(notes.PASSED_OVER, ())])):
        near = nearest_metric(metric, names)
        names.sort(key=lambda name: name != near)
        found = listing(f'"{name}"' for name in names)
        said.append(f"It gave {found}. {_suggestion(near)}" if near else f"It gave {found}.")
    for path in noted.get(notes.UNSEEN, ()):
        said.append(f"The orchestrator finds nothing to read at {path}.")
        said.append(
            "Make the script write there."
            if study.shares_files
            else "A Pod's files are its own: print the metric, or write to a volume that the "
            "orchestrator mounts at the same path."
        )
    for path in noted.get(notes.FENCED_OFF, ()):
        said.append(f"{path} leads out of the folders that this service reads. {fence.WAYS_ON}")
    if lines := noted.get(notes.NEAREST_LINE):
        said.append(f"The nearest line is: {lines[-1]}")
    elif len(said) == 1:
        said.append("Compare that with what `hpt logs` shows.")
    return Reason(Cause.METRIC_MISSING, " ".join(said))


def _place(collector: Collector) -> str:
    where = collector.path or "its log"
    if collector.pattern == COLON:
        return f"name: value pairs in {where}"
    if collector.pattern:
        return f"the pattern {collector.pattern} in {where}"
    return {
        "pairs": f"name=value pairs in {where}",
        "json": f"JSON lines in {where}",
        "tensorboard": f"TensorBoard's tags in {where}",
    }.get(collector.kind, "hypertune")


def crash(exit_code: int | None, log: Sequence[str]) -> Reason:
    log = [line for line in log if line.strip() and not line.startswith(_HYDRA_FOOTER)]
    exception, afterwards = find_exception(log)
    last_line = log[-1].strip()[:_LONGEST_LINE] if log else ""
    # An exception that was followed by much else was handled, and the script went on.
    is_last = len(afterwards) <= _TAIL_LINES or _LONG_ERROR in (exception or "")
    last_words = exception if exception and is_last else last_line
    killer = _signal_name(exit_code, log, exception)
    ending = f"It exited with code {exit_code}"
    if _GPU_MEMORY.search(last_words):
        return Reason(Cause.OUT_OF_MEMORY, f"{_OUT_OF_GPU_MEMORY} {ending}: {last_words}")
    if _HOST_MEMORY.search(last_words):
        return Reason(
            Cause.OUT_OF_MEMORY,
            f"It ran out of memory. Lower the batch size or `parallel`. {ending}: {last_words}",
        )
    if killer:
        advice = _SIGNAL_ADVICE.get(killer, "hpt did not send it.")
        return Reason(Cause.SIGNAL, f"It was killed by {killer}. {advice}")
    if not last_words:
        return Reason(Cause.EXIT_CODE, f"{ending} and printed nothing.")
    if exception and afterwards:
        # Those lines may be the rest of its message, or the real cause.
        last = afterwards[-1].strip()[:_LONGEST_LINE].rstrip(".")
        return Reason(
            Cause.EXIT_CODE,
            f"{ending}. Its last line was: {last}. Its last exception was: {exception}",
        )
    said = f"{ending}: {last_words}" if exception else f"{ending}. Its last line was: {last_words}"
    advice = _advice(exit_code, last_words)
    return Reason(Cause.EXIT_CODE, f"{said.rstrip('.')}. {advice}" if advice else said)


def is_out_of_gpu_memory(reason: Reason) -> bool:
    return reason.message.startswith(_OUT_OF_GPU_MEMORY)


def blamed_on_neighbours(reason: Reason, log: Sequence[str]) -> Reason:
    """Take any late mention of GPU memory as the cause of a crash. A mistake costs one rerun."""
    if reason.code in (Cause.EXIT_CODE, Cause.SIGNAL):
        for line in filter(_GPU_MEMORY.search, reversed(log)):
            said = f"{_OUT_OF_GPU_MEMORY} It printed: {line.strip()[:_LONGEST_LINE]}"
            return replace(reason, code=Cause.OUT_OF_MEMORY, message=said)
    return reason


def on_known_card(reason: Reason, crowded: bool, runs_again: bool) -> Reason:
    """Reword a lack of GPU memory, where the back end has watched the card."""
    said = "It ran out of GPU memory. Lower the batch size: no other trial was on its card."
    if runs_again:
        said = "It ran out of GPU memory on a card that it shared, so it now gets one to itself."
    elif crowded:
        said = (
            "It ran out of GPU memory. Lower the batch size, or see with `hpt gpus` whether "
            "another program, or a study that takes no turns, is on its card."
        )
    return replace(reason, message=said + reason.message.removeprefix(_OUT_OF_GPU_MEMORY))


def find_exception(log: Sequence[str]) -> tuple[str | None, list[str]]:
    """Return the script's own last error, not its launcher's or a peer's, and what it then said."""
    lines = [(raw.removesuffix(line := _RANK_PREFIX.sub("", raw)), line) for raw in log]
    found: list[int] = []
    tracing: set[str] = set()
    for index, (rank, line) in enumerate(lines):
        # A progress bar that is still open leaves the cursor in its line.
        before, traceback, _ = line.partition("Traceback (most recent call last)")
        if traceback and (not before or _BAR.search(before)):
            tracing.add(rank)
        elif (rank in tracing and _EXCEPTION.fullmatch(line)) or _UNTRACED.match(line):
            tracing.discard(rank)
            found.append(index)
    own = [at for at in found if not lines[at][1].partition(":")[0].endswith(_LAUNCHER_ERRORS)]
    under_launcher = own != found
    own = [at for at in own if not _PEER_GONE.search(lines[at][1])] or own
    if not own:
        return None, []
    rank, exception = lines[own[-1]]
    afterwards = [line for other, line in lines[own[-1] + 1 :] if other == rank]
    if exception.rstrip().endswith(":") and afterwards:  # Its message starts with a newline.
        exception = f"{exception.rstrip()} {afterwards.pop(0).strip()}"
    while afterwards and _BAR.search(afterwards[-1]):  # Open bars are drawn once more at exit.
        afterwards.pop()
    return exception.strip()[:_LONGEST_LINE], [] if under_launcher else afterwards


def _signal_name(exit_code: int | None, log: Sequence[str], exception: str | None) -> str | None:
    number = 0
    if exit_code is not None and (exit_code < 0 or exit_code > 128):
        number = -exit_code if exit_code < 0 else exit_code - 128  # A shell adds 128.
    elif exception is None or _PEER_GONE.search(exception):
        # torchrun exits 1 whatever happened, and prints the first failure last.
        number = int(([0, *_RANK_SIGNAL.findall("\n".join(log))])[-1])
    return signal.Signals(number).name if number in list(signal.Signals) else None


def _advice(exit_code: int | None, last_words: str) -> str:
    if "No module named 'hpt'" in last_words:
        return (
            "The Python that runs the script lacks the SDK. "
            "Activate the environment that has hpt, or install hpt-sdk in the script's own."
        )
    if last_words.startswith(("ModuleNotFoundError", "ImportError")):
        return "Install it for the Python that `command` runs."
    if "unrecognized arguments" in last_words:
        return "Make the parameters' names match the script's flags, or pass each by placeholder."
    if "can't open file" in last_words:
        return "Paths start from the study file's folder, or from `workdir`."
    if exit_code == 127:
        return "The command was not found. Check its spelling, and PATH."
    if exit_code == 126:
        return "The command could not be run. Make it executable, or name its interpreter."
    return ""
