"""The rules by which processes agree on cards, and the names that carry their claims."""

import multiprocessing
import os
import socket
import threading
from dataclasses import replace

import pytest

from hpt_orchestrator.backends.local.cards import broker, claims, turns
from hpt_orchestrator.backends.local.cards.claims import Claim, Claimant, Hold, Kind
from hpt_orchestrator.backends.local.cards.turns import Request
from tests.support.waiting import wait_for


def job(study, share=1.0, count=1, trial=0, takes_turns=True):
    key, parts = claims.digest(study, 8), claims.parts_of(share)
    return Claimant(os.geteuid(), key, study, trial, 1, parts, count, takes_turns)


def holds(card, *shares):
    return [
        Claim(Kind.HELD, card, job(f"on {card}", share, trial=trial), 0)
        for trial, share in enumerate(shares)
    ]


def waits(by, cards, since):
    return [Claim(Kind.WANTED, card, by, since) for card in cards]


def chosen(by, found, cards="01", since=9):
    return "".join(turns.choose(Request(by, list(cards), since), found) or "")


@pytest.mark.parametrize("share", [1 / 3, 1 / 6, 1 / 7, 0.1, 0.01, 0.25, 0.33, 0.34, 0.6, 1])
def test_card_takes_as_many_shares_as_add_up_to_one(share):
    fitting = int(1 / share + 1e-9)
    assert chosen(job("a", share), holds("0", *[share] * (fitting - 1)), "0") == "0"
    assert chosen(job("a", share), holds("0", *[share] * fitting), "0") == ""


def test_different_shares_add_up():
    found = holds("0", 1 / 3, 0.25, 0.1, 0.1)
    assert [chosen(job("a", share), found, "0") for share in (0.2, 0.25, 1)] == ["0", "", ""]


def test_job_gets_all_its_cards_or_none_and_later_jobs_leave_them_to_it():
    pair, found = job("pair", count=2), holds("0", 1)
    assert chosen(pair, found, since=1) == ""
    assert chosen(job("single"), found) == "1"
    assert chosen(job("single"), found + waits(pair, "01", 1)) == ""
    assert chosen(pair, waits(pair, "01", 1) + waits(job("single"), "01", 9), since=1) == "01"


def test_one_card_drains_for_a_whole_job_while_fractions_use_the_other():
    queue = waits(job("whole"), "01", 1)
    assert chosen(job("a", 0.25), holds("0", 0.25) + holds("1", 0.5) + queue) == "1"
    assert chosen(job("a", 0.25), holds("0", 0.25) + holds("1", 0.5, 0.5) + queue) == ""


def test_job_that_waits_for_other_cards_is_in_nobodys_way():
    assert chosen(job("a"), holds("0", 1) + waits(job("b"), "0", 1)) == "1"


def test_study_that_takes_no_turns_heeds_only_itself_but_prefers_a_free_card():
    loner = job("loner", takes_turns=False)
    assert chosen(loner, holds("0", 1)) == "1"
    assert chosen(loner, holds("0", 1), "0") == "0"
    own = [Claim(Kind.HELD, "0", replace(loner, trial=1), 0)]
    assert (chosen(loner, own, "0"), chosen(job("a"), own, "0")) == ("", "0")


def _contend(number, used, granted):
    """Claim and release without rest, and keep a separate count of what each card holds."""
    share, cards = [(1, "0"), (1, "01"), (0.5, "1"), (1 / 3, "0"), (0.6, "1")][number]
    by = job(f"racer {number}", share, len(cards))
    for _ in range(40):
        hold = wait_for(lambda: broker.claim(Kind.HELD, cards, by), pause=0.0007 * (number + 1))
        for change in (by.parts, -by.parts):
            with used.get_lock():
                for card in cards:
                    used[int(card)] += change
                assert max(used) <= claims.WHOLE
            os.sched_yield()
        hold.close()
        granted[number] += 1


@pytest.mark.filterwarnings("ignore:.*fork")
def test_processes_that_race_never_overbook_a_card():
    context = multiprocessing.get_context("fork")
    used, granted = context.Array("q", 2), context.Array("q", 5)
    racers = [context.Process(target=_contend, args=(n, used, granted)) for n in range(5)]
    for racer in racers:
        racer.start()
    for racer in racers:
        racer.join()
    assert list(granted) == [40] * 5


def test_long_name_is_cut_and_the_claim_stands():
    by = replace(job("é:" * 200), uid=2**32 - 2, trial=10**8, attempt=999)
    hold = Hold(Kind.HELD, [claims.card_key("GPU-" + "a" * 36)], by, 2**40)
    (claim,) = claims.read()
    hold.close()
    assert claim.by.job == by.job and claim.by.study.endswith("...")
    assert claims.read() == []


@pytest.mark.parametrize(
    ("fields", "studies"),
    [
        (b"h1:0:1000000:1:0:0:7:0123abcd:0:1:\x1b]0;x\x07\xff", [r"\x1b]0;x\x07"]),
        (b"h1:0:9999999:1:0:0:7:0123abcd:0:1:more than a card", []),
        (b"w1:0:1000000:1:0:fffffffff:7:0123abcd:0:1:never runs out", []),
        (b"h1:../../x:1:1:0:0:7:0123abcd:0:1:no card", []),
    ],
)
def test_name_that_hpt_did_not_write_is_made_harmless_or_passed_over(fields, studies):
    with socket.socket(socket.AF_UNIX) as own:
        own.bind(b"\0" + claims._prefix().encode() + b":" + fields)
        assert [claim.by.study for claim in claims.read()] == studies


@pytest.mark.parametrize("kind", Kind)
def test_only_a_running_jobs_claim_outlasts_a_frozen_process(kind, monkeypatch):
    hold, later = Hold(kind, "0", job("a"), 0), claims.clock() + 1000 * (claims.LIFE_SECONDS + 2)
    assert len(claims.read()) == 1
    monkeypatch.setattr(claims, "clock", lambda: later)
    assert len(claims.read()) == (kind is Kind.HELD)
    hold.close()


def test_study_may_fill_a_whole_card_in_its_turn_however_small_the_trials(monkeypatch):
    monkeypatch.setattr(broker, "_TURN_MILLISECONDS", 10**9)
    agent, held = broker.Broker(), Hold(Kind.HELD, "0", job("first"), 0)

    def ask(study, since, *needs):
        return agent.reserve(Request(job(study, *needs), ["0"], since), ["0"], lambda: None)

    assert "held by" in ask("quarters", 1, 0.25) and "Ahead of it" in ask("whole", 2)
    held.close()
    quarters = [ask("quarters", 3, 0.25, 1, trial) for trial in range(4)]
    for quarter in quarters:
        quarter.close()
    assert "Ahead of it" in ask("quarters", 4, 0.25, 1, 4)
    ask("whole", 5).close()
    agent.close()


def test_trial_that_asks_no_more_leaves_the_queue_before_its_turn(monkeypatch):
    agent, held = broker.Broker(), Hold(Kind.HELD, "0", job("long", 0.5), 0)
    assert "held by" in agent.reserve(Request(job("stopped"), ["0"], 1), ["0"], lambda: None)
    assert chosen(job("half", 0.5), claims.read(), "0") == ""
    monkeypatch.setattr(broker, "_SILENCE_MILLISECONDS", 0)
    wait_for(lambda: chosen(job("half", 0.5), claims.read(), "0"))
    held.close()


@pytest.mark.parametrize("machine_wide", [True, False])
def test_waiter_is_woken_at_its_turn_and_loses_its_place_if_it_never_comes(
    monkeypatch, machine_wide
):
    monkeypatch.setattr(claims, "are_machine_wide", lambda: machine_wide)
    monkeypatch.setattr(broker, "_TURN_MILLISECONDS", 200)
    agent, woken, held = broker.Broker(), threading.Event(), Hold(Kind.HELD, "0", job("first"), 0)

    def ask(study, wake=lambda: None):
        return agent.reserve(Request(job(study), ["0"], claims.clock()), ["0"], wake)

    assert "GPU 0 is held by" in ask("stopped", woken.set)
    wait_for(lambda: claims.clock() > claims.read()[-1].since)
    assert "study stopped (trial 0)." in ask("next").partition("Ahead of it")[2]
    assert not woken.is_set()
    held.close()
    assert woken.wait(60)
    wait_for(lambda: isinstance(got := ask("next"), Hold) and got).close()
    agent.close()
    assert claims.read() == []
