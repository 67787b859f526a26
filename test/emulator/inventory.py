"""Lists all that the account holds, by walking moto's own state. So it also sees what no test expects."""

from collections.abc import Iterator
from typing import Any

from moto.core.base_backend import BackendDict

from .world import ACCOUNT

# AWS itself remembers these for a while, and they cost nothing.
_HISTORY = {"deleted_stacks", "change_sets"}
# moto does not delete these with their VPC, their route table or their zone, as AWS does.
_IMPLICIT = {"network_acls", "subnet_associations", "delegation_sets"}
_ENDED = {"terminated", "deleted"}
# The members of a resource that are resources too.
_PARTS = ("rrsets", "instances", "keys")


def everything() -> list[str]:
    found: set[str] = set()
    for service in list(BackendDict._instances):
        for region, backend in list(dict.get(service, ACCOUNT, {}).items()):
            for name, value in list(vars(backend).items()):
                if name not in _HISTORY | _IMPLICIT and isinstance(value, dict | list):
                    found.update(_walk(f"{service.service_name}/{region}/{name}", value))
    return sorted(found)


def _walk(path: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, member in list(value.items()):
            yield from _walk(f"{path}/{key}", member)
    elif isinstance(value, list):
        for member in list(value):
            yield from _walk(f"{path}/{_name(member)}" if _name(member) else path, member)
    elif type(value).__module__.startswith("moto.") and getattr(value, "state", None) not in _ENDED:
        parts = [name for name in _PARTS if isinstance(getattr(value, name, None), dict | list)]
        for name in parts:
            yield from _walk(f"{path}/{name}", getattr(value, name))
        if "instances" not in parts:  # a reservation is nothing without them
            yield path


def _name(value: Any) -> str:
    return " ".join(str(getattr(value, key)) for key in ("id", "name", "type_") if hasattr(value, key))
