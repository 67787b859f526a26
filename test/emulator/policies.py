"""Decides a request by a role's identity policies. moto's own evaluator treats every condition as a trust policy's."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from moto.iam.models import iam_backends

from .world import ACCOUNT, Json, as_list


@dataclass
class Target:
    """One resource of a request, with the condition keys that describe it."""

    arn: str
    context: dict[str, str] = field(default_factory=dict)


def allows(role_arn: str, action: str, target: Target) -> bool:
    role = next((role for role in iam_backends[ACCOUNT]["aws"].roles.values() if role.arn == role_arn), None)
    if role is None:
        return False
    tags = role.tags if isinstance(role.tags, list) else role.tags.values()  # a template's stay a list
    target.context.update({f"aws:PrincipalTag/{tag['Key']}": tag["Value"] for tag in tags})
    effects = {s["Effect"] for s in _statements(role) if _applies(s, action, target)}
    return effects == {"Allow"}


def _statements(role: Any) -> Iterator[Json]:
    for document in [*role.policies.values(), *(p.versions[-1].document for p in role.managed_policies.values())]:
        yield from as_list((json.loads(document) if isinstance(document, str) else document)["Statement"])


def _applies(statement: Json, action: str, target: Target) -> bool:
    context = {key.lower(): value for key, value in target.context.items()}
    return (
        any(_like(pattern.lower(), action.lower()) for pattern in as_list(statement["Action"]))
        and any(_like(pattern, target.arn) for pattern in as_list(statement["Resource"]))
        and all(
            _holds(operator, context.get(key.lower()), _values(as_list(wanted), context))
            for operator, tests in statement.get("Condition", {}).items()
            for key, wanted in tests.items()
        )
    )


def _values(wanted: list[str], context: dict[str, str]) -> list[str]:
    """A value that is a policy variable stands for that key's value, and matches nothing if the key is absent."""
    variables = [re.fullmatch(r"\$\{(.+)\}", str(value)) for value in wanted]
    values = [context.get(v[1].lower()) if v else value for v, value in zip(variables, wanted, strict=True)]
    return [value for value in values if value is not None]


def _holds(operator: str, value: str | None, wanted: list[str]) -> bool:
    match operator:
        case "Null":
            return (value is None) == (str(wanted[0]).lower() == "true")
        case "StringEquals" | "ForAllValues:StringEquals":  # a request has one Target for each of several values
            return value in wanted
        case "StringNotEquals":
            return value not in wanted
        case "StringLike" | "ArnLike" | "ArnEquals":
            return value is not None and any(_like(pattern, value) for pattern in wanted)
    raise NotImplementedError(f"the rig cannot evaluate the condition operator {operator}")


def _like(pattern: str, text: str) -> bool:
    return re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), text) is not None
