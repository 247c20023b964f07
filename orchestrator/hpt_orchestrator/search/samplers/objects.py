"""A sampler that a Python program passed as an object. Only that program's own orchestrator has it.

The store holds its name and never the object, so no other process loads anybody's code.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NoReturn

from pydantic import Field

from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.study import Sampler
from hpt_orchestrator.search.samplers.interface import SamplerKind, SamplerOptions

if TYPE_CHECKING:
    from optuna.samplers import BaseSampler

    OptunaSampler = BaseSampler

NAME = "python"

_copiers: dict[str, Callable[[], "BaseSampler"]] = {}


class Options(SamplerOptions):
    object: str = Field(
        "sampler", description="The class of the sampler that create_study was given."
    )


def form_of(given: Any) -> dict[str, str]:
    """Return what a study file would say of it."""
    from optuna.samplers import BaseSampler

    if not isinstance(given, BaseSampler):
        fix = f"{given.__name__}()" if isinstance(given, type) else "optuna.samplers.TPESampler()"
        raise InputError(
            f"sampler must be an Optuna sampler, such as {fix}, but it is {given!r:.60}."
        )
    return {"name": NAME, "object": type(given).__name__}


def hold(copier: Callable[[], "BaseSampler"]) -> None:
    """Give this process, which runs one study, a way to get the object as it was passed."""
    _copiers[type(copier()).__name__] = copier


def check_held(sampler: Sampler) -> None:
    if _copiers and sampler.options.get("object") not in _copiers:
        raise InputError(
            f"sampler: the study runs with a {next(iter(_copiers))}. Stop it to pass another."
        )
    if not _copiers:
        raise InputError(
            f"sampler: this study's {sampler.options.get('object')} is an object in a Python "
            "program. Go on from there, with create_study(spec, sampler=...) and no server, "
            "or choose another sampler, as with --set sampler=tpe."
        )


def copy_of(sampler: Sampler) -> "BaseSampler":
    check_held(sampler)
    return _copiers[sampler.options["object"]]()


def _build(options: Mapping[str, Any], study_seed: int, draw_seed: int) -> NoReturn:
    raise TypeError("One object serves every draw, so none is built.")


OBJECT = SamplerKind(_build, Options, is_object=True)
