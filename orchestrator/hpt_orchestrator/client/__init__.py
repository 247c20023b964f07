"""One interface to studies, whether they are in this process, in a store, or on a server.

The names in `__all__` are the public Python client, which docs/python.md describes. The modules
of this package are not public.
"""

import importlib
from typing import TYPE_CHECKING, Any

from hpt_orchestrator.model.errors import HptError, InputError, NotFoundError, UnavailableError

if TYPE_CHECKING:
    from hpt_orchestrator.client.comparison import Comparison
    from hpt_orchestrator.client.confirming.answer import Answer
    from hpt_orchestrator.client.entry_points import (
        compare_studies,
        create_study,
        list_studies,
        load_study,
    )
    from hpt_orchestrator.client.study import Study, StudyFailedError, Trial

__all__ = [
    "Answer",
    "Comparison",
    "HptError",
    "InputError",
    "NotFoundError",
    "Study",
    "StudyFailedError",
    "Trial",
    "UnavailableError",
    "compare_studies",
    "create_study",
    "list_studies",
    "load_study",
]

# Every command imports this package, and must not pay for these.
_MODULES = {
    "Answer": "confirming.answer",
    "Comparison": "comparison",
    "compare_studies": "entry_points",
    **dict.fromkeys(("create_study", "list_studies", "load_study"), "entry_points"),
    **dict.fromkeys(("Study", "StudyFailedError", "Trial"), "study"),
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
