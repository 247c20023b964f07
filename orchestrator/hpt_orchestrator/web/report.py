"""The dashboard's page and one study's data, as a file that needs nothing else."""

import base64
import html
import posixpath
import re
import secrets
from collections.abc import Sequence

from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.web import assets, confirmation, documents, failures
from hpt_orchestrator.web.documents import Document
from hpt_orchestrator.web.mirror import Mirror

_MOST_METRICS = 12
_STEPS_IN_ALL = 300_000
_IMPORT = re.compile(r'(?<= from ")\.[\w./-]+(?=";$)', re.M)
_OUTSIDE = re.compile(r"<!-- files -->.*<!-- /files -->", re.S)


def report(client: Client, name: str, private: bool = False) -> str:
    """Return the page. With `private` it has commands, paths, messages and failures' log tails."""
    mirror = Mirror(name, with_commands=private)
    keep = (lambda document: document) if private else documents.public
    changes = mirror.since(client, "")
    study, trials = mirror.contents(client)
    trials = trials[: len(changes["trials"])]  # A running study may have gained trials just now.
    changes |= {"study": keep(changes["study"]), "trials": list(map(keep, changes["trials"]))}
    changes["failures"] = failures.card(study, trials, private)
    insights = mirror.insights(client)
    confirmed = confirmation.card(client, name, client.trials)
    data = {
        "confirmation": confirmed and keep(confirmed),
        "changes": changes,
        "insights": {**insights, "advice": list(map(keep, insights["advice"]))},
        "details": {trial.number: keep(documents.details(trial)) for trial in trials},
        "curves": _curves(client, study, trials, changes["metrics"][:_MOST_METRICS]),
    }
    page = (assets.STATIC / "index.html").read_text("utf-8")
    page = page.replace("<title>hpt</title>", f"<title>{html.escape(name)} · hpt</title>")
    return _OUTSIDE.sub(lambda _: _inlined(data), page)


def _curves(
    client: Client, study: StudyView, trials: Sequence[TrialView], names: Sequence[str]
) -> list[Document]:
    groups = [[trial.number] for trial in trials]
    points = (_averaged(one.trials) for one in study.results(trials))
    groups += [group for group in points if group[1:]]
    steps = min(max(_STEPS_IN_ALL // max(len(groups) * len(names), 1), 16), 600)
    keys = [",".join(map(str, group)) for group in groups]
    found = []
    for name in names:
        curves = zip(keys, client.thinned_curves(study.name, name, groups, steps), strict=True)
        by_key = {key: documents.curve(curve) for key, curve in curves if curve.steps}
        found.append({"metric": name, "byKey": by_key})
    return found


def _averaged(trials: Sequence[TrialView]) -> list[int]:
    """Return the trials in a point's mean curve, as data/selection.js picks them."""
    kept = [trial for trial in trials if not trial.excluded] or trials
    sound = [trial for trial in kept if trial.state not in ("failed", "stopped")] or kept
    return sorted(trial.number for trial in sound)


def _module_url(name: str, source: str) -> str:
    """A module in a data URL has no folder, so its imports go by the names in the import map."""
    folder = posixpath.join("hpt", posixpath.dirname(name))
    source = _IMPORT.sub(lambda found: posixpath.normpath(f"{folder}/{found[0]}"), source)
    return "data:text/javascript;base64," + base64.b64encode(source.encode()).decode()


def _inlined(data: Document) -> str:
    files = {name: path.read_text("utf-8") for name, path in assets.own_files().items()}
    modules = {f"hpt/{n}": _module_url(n, text) for n, text in files.items() if n.endswith(".js")}
    styles = "".join(text for name, text in files.items() if name.endswith(".css"))
    # Only these two can end a script early, and in Plotly's they could only be within strings.
    plotly = re.sub(r"(?i)<(?=/script|!--)", r"\\x3c", assets.plotly_script().read_text("utf-8"))
    encoded = documents.encode(data).replace("<", "\\u003c")
    nonce = secrets.token_hex(16)
    policy = f"{assets.POLICY}; script-src 'nonce-{nonce}'"
    return f"""<meta http-equiv="Content-Security-Policy" content="{policy}">
<style>{styles}</style>
<script type="application/json" id="report">{encoded}</script>
<script nonce="{nonce}">{plotly}</script>
<script nonce="{nonce}" type="importmap">{documents.encode({"imports": modules})}</script>
<script nonce="{nonce}" type="module">import "hpt/main.js";</script>"""
