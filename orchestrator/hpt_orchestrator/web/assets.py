"""The page's files. Plotly's script comes from the installed package, which is never imported."""

import importlib.util
from pathlib import Path

from hpt_orchestrator.model.errors import HptError

STATIC = Path(__file__).with_name("static")
PLOTLY = "plotly.min.js"
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}

# Plotly styles its drawings inline, and makes a picture of one through a blob.
POLICY = (
    "default-src 'none'; style-src 'self' 'unsafe-inline'; img-src data: blob:; "
    "base-uri 'none'; form-action 'none'"
)


def own_files() -> dict[str, Path]:
    found = (path for path in sorted(STATIC.rglob("*")) if path.suffix in TYPES)
    return {path.relative_to(STATIC).as_posix(): path for path in found}


def plotly_script() -> Path:
    package = importlib.util.find_spec("plotly")
    if package is not None and package.origin is not None:
        script = Path(package.origin).parent / "package_data" / PLOTLY
        if script.exists():
            return script
    raise HptError("The plots need Plotly's script, which is missing. Run: pip install plotly")
