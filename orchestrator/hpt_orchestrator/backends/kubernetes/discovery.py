"""Which kinds of job a cluster has. Any user may ask, whatever their rights."""

from hpt_orchestrator.backends.kubernetes.api import Api
from hpt_orchestrator.backends.kubernetes.diagnosis import missing_crd
from hpt_orchestrator.backends.kubernetes.kinds import KINDS
from hpt_orchestrator.backends.kubernetes.kinds.interface import Kind
from hpt_orchestrator.backends.kubernetes.resources import Resource
from hpt_orchestrator.model.nested_data import Manifest, dig
from hpt_orchestrator.model.wording import listing


def _listed(api: Api, path: str, key: str) -> list[Manifest]:
    return list(dig(api.if_found("GET", f"/apis/{path}"), key) or ())


def serves(api: Api, kind: Kind, api_version: str | None = None) -> bool:
    return serves_resource(api, Resource(api_version or kind.api_version, kind.resource.plural))


def serves_resource(api: Api, resource: Resource) -> bool:
    listed = _listed(api, resource.api_version, "resources")
    return any(one["name"] == resource.plural for one in listed)


def missing(api: Api, kind: Kind, templated: bool) -> str:
    """Say that the cluster lacks this kind, and what it has."""
    versions = [one["groupVersion"] for one in _listed(api, kind.resource.group, "versions")]
    if others := [v for v in versions if v != kind.api_version and serves(api, kind, v)]:
        return (
            f"The cluster knows {kind.name}s as {listing(others)}, and not as {kind.api_version}. "
            "Change the template's apiVersion."
        )
    lacks = missing_crd(kind)
    has = [name for name, one in KINDS.items() if name != kind.name and serves(api, one)]
    if not has:
        return lacks
    choices = listing([name if templated else f"kubernetes.kind: {name}" for name in has], "or")
    return (
        f"{lacks} It has {listing(f'{name}s' for name in has)}. "
        f"{'Rewrite the template as a' if templated else 'Set'} {choices}."
    )
