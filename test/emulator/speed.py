"""Spares moto work that it repeats. Nothing here changes an answer."""

import functools
import gc
from typing import Any

from moto import backends
from moto.core import responses
from moto.ec2.models.core import TaggedEC2Resource
from moto.ec2.utils import EC2_PREFIX_TO_RESOURCE, get_prefix
from moto.stepfunctions.parser.asl.component.common.path import result_path
from moto.stepfunctions.parser.asl.parse.asl_parser import AmazonStateLanguageParser
from moto.stepfunctions.parser.asl.parse.preprocessor import Preprocessor
from moto.stepfunctions.parser.asl.utils import json_path

from .world import Json

_SYNTAX_TREES = 32


def install() -> None:
    # Histories and syntax trees are millions of objects, which each full collection walks.
    gc.set_threshold(100_000, 20, 100)

    # Each request lists moto's folder, and the methods of its service.
    modules = tuple(backends.list_of_moto_modules())
    backends.list_of_moto_modules = lambda: modules
    responses.method_names_from_class = functools.cache(responses.method_names_from_class)

    # jsonpath-ng builds its grammar anew for every path.
    for module in (json_path, result_path):
        module.parse = functools.cache(module.parse)

    TaggedEC2Resource.get_tags = _own_tags
    _keep_syntax_trees()


def _own_tags(resource: TaggedEC2Resource) -> list[Json]:
    """moto finds them by matching the id against every tag in the account."""
    if not resource.id:
        return []
    kind = EC2_PREFIX_TO_RESOURCE.get(get_prefix(resource.id), "")
    return [
        {"resource_id": resource.id, "key": key, "value": value, "resource_type": kind}
        for key, value in resource.ec2_backend.tags.get(resource.id, {}).items()
    ]


def _keep_syntax_trees() -> None:
    """A definition is parsed for its machine, and again for each execution."""
    parse_text = AmazonStateLanguageParser.parse
    trees: dict[str, Any] = {}

    def parse(definition: str) -> tuple[Any, Any]:
        if tree := trees.get(definition):
            return Preprocessor().visit(tree), tree  # a program holds the state of its run, so each gets its own
        if len(trees) == _SYNTAX_TREES:
            del trees[next(iter(trees))]
        program, trees[definition] = parse_text(definition)
        return program, trees[definition]

    AmazonStateLanguageParser.parse = staticmethod(parse)
