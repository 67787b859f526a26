"""Reads a template: which resources it has, what each needs, and the values of its expressions."""

import graphlib
import re
from collections.abc import Iterator
from typing import Any

from moto.cloudformation import parsing
from moto.cloudformation.exceptions import ValidationError

from .world import ACCOUNT, Json, as_list


class Template(parsing.ResourceMap):
    """moto's map creates a resource when it is first looked at. This one only finds those that exist."""

    def __init__(self, stack: Any, body: Json, parameters: dict[str, str]) -> None:
        defaults = {name: str(p["Default"]) for name, p in body.get("Parameters", {}).items() if "Default" in p}
        self.given = defaults | parameters
        self.body = body
        self._deployed = stack.deployed
        super().__init__(
            stack.stack_id, stack.name, self.given, {}, stack.region_name, ACCOUNT, body, stack.cross_stack_resources
        )
        self.load_mapping()
        self.load_parameters()
        self.load_conditions()
        self.definitions: dict[str, Json] = self.enabled("Resources")
        self.needs = {name: self._needs(definition) for name, definition in self.definitions.items()}
        try:
            graphlib.TopologicalSorter(self.needs).prepare()
        except graphlib.CycleError as cycle:
            raise ValidationError(message=f"Circular dependency between resources: {cycle.args[1]}") from None

    def __getitem__(self, key: str) -> Any:
        return self._parsed_resources[key] if key in self._parsed_resources else self._deployed[key]

    def enabled(self, section: str) -> dict[str, Json]:
        """The entries of a section whose condition holds."""
        entries = self.body.get(section, {}).items()
        return {name: e for name, e in entries if "Condition" not in e or self.lazy_condition_map[e["Condition"]]}

    def evaluate(self, expression: Any) -> Any:
        return _without_no_value(parsing.clean_json(expression, self))

    def _needs(self, definition: Json) -> set[str]:
        referring = [definition.get("Properties"), definition.get("Metadata")]
        names = {*as_list(definition.get("DependsOn", [])), *_references(referring)}
        return names & self.definitions.keys()


def _references(node: Any) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _references(item)
    elif isinstance(node, dict):
        for key, value in node.items():
            if key in ("Ref", "Fn::GetAtt"):
                yield as_list(value)[0].partition(".")[0]
            elif key == "Fn::Sub":
                yield from re.findall(r"\$\{(\w+)", as_list(value)[0])
            yield from _references(value)


def _without_no_value(node: Any) -> Any:
    if isinstance(node, list):
        return [_without_no_value(item) for item in node if item is not None]
    if isinstance(node, dict):
        return {key: _without_no_value(value) for key, value in node.items()}
    return node
