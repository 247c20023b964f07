"""`hpt gpus`."""

from typing import TYPE_CHECKING, Any

from hpt_orchestrator.cli import options, output, tables
from hpt_orchestrator.model.wording import count, duration, listing, size

if TYPE_CHECKING:
    from hpt_orchestrator.backends.local.cards.claims import Claim
    from hpt_orchestrator.backends.local.cards.overview import Row


def gpus(as_json: options.Json = False) -> None:
    """Show this machine's GPUs, whose trials hold them, and whose wait."""
    options.require_posix("gpus")

    from hpt_orchestrator.backends.local.cards import claims, driver, overview

    rows = overview.rows()
    if fault := driver.fault():
        output.warning(f"NVIDIA's driver does not answer: {fault.rstrip('.')}.")
    if not claims.are_machine_wide():
        output.warning("On this system, hpt cannot see which GPUs its other processes hold.")
    if as_json:
        output.print_json([_document(row) for row in rows])
    elif rows:
        _print_cards(rows)
        _print_claims(rows)
    else:
        output.say("hpt finds no NVIDIA GPU here, and no trial holds or waits for another kind.")


def _claim(claim: "Claim") -> dict[str, Any]:
    return {
        "user": claim.by.user,
        "uid": claim.by.uid,
        "study": claim.by.study,
        "trial": claim.by.trial,
        "attempt": claim.by.attempt,
        "share": claim.by.share,
        "seconds": claim.seconds,
        "take_turns": claim.by.takes_turns,
    }


def _document(row: "Row") -> dict[str, Any]:
    return {
        "device": row.name,
        "uuid": row.card and row.card.uuid,
        "model": row.card and row.card.model,
        "memory_bytes": row.reading.total_memory,
        "used_memory_bytes": row.reading.used_memory,
        "utilization": row.reading.utilization,
        "claimed": round(row.share, 4),
        "holders": [_claim(claim) for claim in row.holders],
        "waiting": [_claim(claim) for claim in row.waiting],
    }


def _memory(row: "Row") -> str:
    used, total = row.reading.used_memory, row.reading.total_memory
    return "" if used is None or total is None else f"{size(used)} of {size(total)}"


def _claimed(row: "Row") -> str:
    if row.share:
        return f"{row.share:.3g}"
    return "no, but another program uses it" if row.reading.is_busy else "no"


def _print_cards(rows: "list[Row]") -> None:
    rates = [row.reading.utilization for row in rows]
    columns: list[tables.Column] = [
        ("gpu", [row.name for row in rows]),
        ("model", [row.card.model if row.card else "" for row in rows]),
        ("memory", [_memory(row) for row in rows]),
        ("use", ["" if rate is None else f"{rate}%" for rate in rates]),
        ("claimed", [_claimed(row) for row in rows]),
    ]
    output.show(tables.fitted([column for column in columns if any(column[1])], []))


def _print_claims(rows: "list[Row]") -> None:
    jobs: dict[tuple[bool, object], tuple[Claim, list[str]]] = {}
    for row in rows:
        for waits, found in ((False, row.holders), (True, row.waiting)):
            for claim in found:
                jobs.setdefault((waits, claim.by.job), (claim, []))[1].append(row.name)
    lines = []
    for waits, job in sorted(jobs, key=lambda key: (key[0], jobs[key][0].since)):
        claim, names = jobs[waits, job]
        by = claim.by
        part = f"{by.share:.3g} of " if by.share < 1 else ""
        said = f"holds {part}GPU {listing(names)}"
        if waits and by.count < len(names):
            several = f"{count(by.count, 'GPU')} among {listing(names)}"
            said = f"waits for {several if by.count > 1 else part + 'GPU ' + listing(names, 'or')}"
        elif waits:
            said = f"waits for {part}GPU {listing(names)}"
        said += "" if by.takes_turns else ", and takes no turns"
        lines.append([by.user, by.study, str(by.trial), duration(claim.seconds), said])
    if lines:
        output.say()
        output.show(tables.table(["user", "study", "trial", "time", "state"], lines))
