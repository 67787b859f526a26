"""Decides a request by a role's identity policies. moto's own evaluator treats every condition as a trust policy's."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from moto.iam.models import iam_backends

from .world import ACCOUNT, Json, as_list


@dataclass
class Target:
    """One resource of a request, with the condition keys that describe it."""

    arn: str
    context: dict[str, str] = field(default_factory=dict)


def allows(role: str, action: str, target: Target) -> bool:
    effects = {s["Effect"] for s in _statements(role) if _applies(s, action, target)}
    return effects == {"Allow"}


def _statements(role_arn: str) -> Iterator[Json]:
    for role in iam_backends[ACCOUNT]["aws"].roles.values():
        if role.arn != role_arn:
            continue
        for document in [*role.policies.values(), *(p.document for p in role.managed_policies.values())]:
            yield from as_list((json.loads(document) if isinstance(document, str) else document)["Statement"])


def _applies(statement: Json, action: str, target: Target) -> bool:
    context = {key.lower(): value for key, value in target.context.items()}
    return (
        any(_like(pattern.lower(), action.lower()) for pattern in as_list(statement["Action"]))
        and any(_like(pattern, target.arn) for pattern in as_list(statement["Resource"]))
        and all(
            _holds(operator, context.get(key.lower()), as_list(wanted))
            for operator, tests in statement.get("Condition", {}).items()
            for key, wanted in tests.items()
        )
    )


def _holds(operator: str, value: str | None, wanted: list[str]) -> bool:
    match operator:
        case "Null":
            return (value is None) == (str(wanted[0]).lower() == "true")
        case "StringEquals":
            return value in wanted
        case "StringNotEquals":
            return value not in wanted
        case "StringLike" | "ArnLike" | "ArnEquals":
            return value is not None and any(_like(pattern, value) for pattern in wanted)
    raise NotImplementedError(f"the rig cannot evaluate the condition operator {operator}")


def _like(pattern: str, text: str) -> bool:
    return re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), text) is not None
