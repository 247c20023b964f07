"""Floods a real `hpt run` with reports, for the rows on its rate and on its memory.

The trials are real jobs, but they only hand over their tokens and sleep. This process reports for
them, over a connection each, since hundreds of scripts and relays would need the cores themselves.
"""

import asyncio
import contextlib
import functools
import json
import sqlite3
import time
from dataclasses import dataclass
from pathlib import Path

import grpc

from benchmarks.speed.running import BenchmarkError, Plan, running
from benchmarks.speed.side_by_side import idle_memory, megabytes
from benchmarks.speed.table import Figure, Line
from hpt._proto import report_pb2 as pb

_BATCH = 50
_PARTS = 5
_HAND_OVER = 'printf "%s\\n%s" "$HPT_TRIAL_TOKEN" "$HPT_TRIAL" >$$.draft; mv $$.draft $$.contact'
# Without the first, channels to one address share a connection.
_OPTIONS = (("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0))


@dataclass(frozen=True)
class Flood:
    rates: list[float]
    """Reports acknowledged per second, in each fifth of the run."""
    megabytes: float


def _batches(steps: int) -> list[bytes]:
    """All trials report the same values. Halving keeps a tie, so it judges them to the end."""
    reports = [
        pb.Report(
            writer="bench", sequence=at, time=time.time(), name="loss", step=at, value=1 / (at + 1)
        )
        for at in range(1, steps + 1)
    ]
    return [
        pb.SendReportsRequest(reports=reports[at : at + _BATCH]).SerializeToString()
        for at in range(0, steps, _BATCH)
    ]


async def _send(contacts: list[str], batches: list[bytes]) -> list[float]:
    """Return the time of the start, then of every acknowledgement."""

    async def report_for(token: str, channel: grpc.aio.Channel) -> None:
        call = channel.unary_unary(
            "/hpt.v1.ReportService/SendReports",
            response_deserializer=pb.SendReportsResponse.FromString,
        )
        for batch in batches:
            response = await call(batch, metadata=(("authorization", f"Bearer {token}"),))
            if response.verdict != pb.VERDICT_CONTINUE:
                raise BenchmarkError("A trial was pruned, so its later reports went unjudged.")
            times.append(time.perf_counter())

    async with contextlib.AsyncExitStack() as stack:
        channels = {}
        for token, trial in (contact.split("\n") for contact in contacts):
            channel = grpc.aio.insecure_channel(json.loads(trial)["address"], _OPTIONS)
            channels[token] = await stack.enter_async_context(channel)
            await channel.channel_ready()
        times = [time.perf_counter()]
        await asyncio.gather(*(report_for(*pair) for pair in channels.items()))
    return times


@functools.cache
def flood(trials: int = 200, steps: int = 5000) -> Flood:
    plan = Plan("hpt", trials, parallel=trials, steps=steps, judged_step=1)
    study = {**plan.study(), "command": f"{_HAND_OVER}; exec sleep 3600 # {{{{x}}}}"}
    with running(plan, study=study) as run:
        run.until(lambda: len(list(run.folder.glob("*.contact"))) == trials, pause=0.1)
        contacts = [path.read_text() for path in run.folder.glob("*.contact")]
        times = asyncio.run(_send(contacts, _batches(steps)))
        memory = megabytes(run.family()[0])
        with contextlib.closing(sqlite3.connect(run.folder / ".hpt/hpt.db")) as store:
            (stored,) = store.execute("SELECT count(*) FROM reports WHERE NOT hidden").fetchone()
        if stored != trials * steps:
            raise run.failure(f"acknowledged {trials * steps} reports, but stored {stored}")
    part = (len(times) - 1) // _PARTS
    spans = [times[(at + 1) * part] - times[at * part] for at in range(_PARTS)]
    return Flood([part * _BATCH / seconds for seconds in spans], memory)


def rate(peers: Path | None) -> list[Line]:
    ours, optuna = Figure("hpt", flood().rates, "a second"), None
    if peers:
        with running(Plan("optuna", trials=200, steps=_PARTS), peers, "optuna_rate") as run:
            optuna = Figure("Optuna on SQLite", run.published("rates"), "a second")
    return [Line("Reports stored and judged, 200 trials connected", ours, optuna, 100, True)]


def million(_peers: Path | None) -> list[Line]:
    after = Figure("hpt", [flood().megabytes], "MB")
    idle = Figure("idle", [idle_memory("hpt").command], "MB")
    return [Line("Memory after a million reports", after, idle, 2)]
