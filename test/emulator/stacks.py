"""A stack's life: asynchronous, in dependency order, able to fail and to roll back.

CloudFormation handles independent resources at once, in no promised order. The rig takes the order that is
hardest on a custom resource: it is created as early and deleted as late as the template allows.
"""

import json
import logging
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from moto.cloudformation import models, parsing

from . import awseks, custom, nested, resources
from .resources import Resource
from .templates import Template
from .world import ACCOUNT, LOCK, Json

_GONE = ("DELETE_COMPLETE", "DELETE_SKIPPED")
_CLEANUP = "_CLEANUP_IN_PROGRESS"
_parse_yaml = models.Stack.parse_template


class Stack(models.Stack):
    template_dict: Json
    parameters: dict[str, str]
    resource_map: Template

    def __init__(self, **arguments: Any) -> None:
        self.deployed: dict[str, Resource] = {}
        self.replaced: list[Resource] = []
        self.status_reason: str | None = None
        self.deletion_time: datetime | None = None
        self.parent_id: str | None = None
        self.root_id: str | None = None
        self._outputs: list[Json] = []
        self._backend = models.cloudformation_backends[ACCOUNT][arguments["region_name"]]
        super().__init__(**arguments)

    @staticmethod
    def parse_template(template: str) -> Any:
        return json.loads(template) if template.lstrip().startswith("{") else _parse_yaml(template)

    def _create_resource_map(self) -> Template:
        self.cross_stack_resources = self._backend.exports  # moto gives a stack a copy if there are none yet
        return Template(self, self.template_dict, self.parameters)

    @property
    def stack_parameters(self) -> Any:
        return self.resource_map.given

    @property
    def parameter_list(self) -> list[Json]:
        return [{"ParameterKey": key, "ParameterValue": value} for key, value in self.stack_parameters.items()]

    @property
    def stack_resources(self) -> list[Resource]:
        return list(self.deployed.values())

    @property
    def outputs(self) -> list[Json]:
        return self._outputs

    @property
    def exports(self) -> list[parsing.Export]:
        return [
            parsing.Export(self.stack_id, o["ExportName"], o["OutputValue"]) for o in self._outputs if o["ExportName"]
        ]

    def create_resources(self) -> None:
        self.events.clear()
        self._begin("CREATE_IN_PROGRESS", self._create)

    def update(self, template: str, role_arn: str | None, parameters: dict[str, str], tags: Json | None) -> None:
        wanted = Template(self, self.parse_template(template), parameters)
        self._begin("UPDATE_IN_PROGRESS", lambda: self._update(template, wanted))

    def delete(self, retain: list[str]) -> None:
        for name in retain:
            self.deployed[name].deletion_policy = "Retain"
        self._begin("DELETE_IN_PROGRESS", self._delete)

    def create_nested(self) -> None:
        """A nested stack does not roll back by itself: its root's rollback deletes it."""
        self._enter("CREATE_IN_PROGRESS", "User Initiated")
        if failed := self._converge(self.resource_map):
            self._enter("CREATE_FAILED", _failure("create", failed))
            return
        self._publish()
        self._enter("CREATE_COMPLETE")

    def update_nested(self, text: str, parameters: dict[str, str], status: str) -> None:
        """Follows its parent forward or back, and leaves the cleanup until the root has come that far."""
        wanted = Template(self, self.parse_template(text), parameters)
        self._enter(status, "User Initiated")
        if failed := self._converge(wanted):
            self._enter(status.replace("IN_PROGRESS", "FAILED"), _failure("update", failed))
            return
        self._adopt(text, wanted)
        self._publish()
        self._enter(status.replace("IN_PROGRESS", "COMPLETE_CLEANUP_IN_PROGRESS"))

    def delete_nested(self) -> None:
        self._enter("DELETE_IN_PROGRESS", "User Initiated")
        self._delete()

    def _begin(self, status: str, operation: Callable[[], None]) -> None:
        def run() -> None:
            try:
                operation()
            except Exception as error:  # a stack must never stay in progress
                logging.exception("stack %s", self.name)
                self._enter(self.status.replace("IN_PROGRESS", "FAILED"), repr(error))

        self._enter(status, "User Initiated")
        threading.Thread(target=run, daemon=True).start()

    def _enter(self, status: str, reason: str | None = None) -> None:
        with LOCK:
            self._add_stack_event(status, reason)
            self.status, self.status_reason = status, reason

    def _create(self) -> None:
        if failed := self._converge(self.resource_map):
            self._enter("ROLLBACK_IN_PROGRESS", _failure("create", failed) + " Rollback requested by user.")
            failed = self._remove(self.stack_resources, rolling_back=True)
            self._enter(*(("ROLLBACK_FAILED", _failure("delete", failed)) if failed else ("ROLLBACK_COMPLETE",)))
            return
        self._publish()
        self._enter("CREATE_COMPLETE")

    def _update(self, text: str, wanted: Template) -> None:
        outcome = "UPDATE_COMPLETE"
        if failed := self._converge(wanted):
            self._enter("UPDATE_ROLLBACK_IN_PROGRESS", _failure("update", failed))
            if failed := self._converge(self.resource_map):
                self._enter("UPDATE_ROLLBACK_FAILED", _failure("update", failed))
                return
            outcome = "UPDATE_ROLLBACK_COMPLETE"
        else:
            self._adopt(text, wanted)
        self._publish()
        self._enter(outcome + _CLEANUP)
        self.clean_up()

    def _adopt(self, text: str, template: Template) -> None:
        self.template, self.template_dict, self.parameters = text, template.body, template.given
        self.resource_map = template

    def clean_up(self) -> None:
        """Deletes what an update has dropped or replaced, here and in the nested stacks that it changed."""
        for resource in self.stack_resources:
            child = resource.child if isinstance(resource, nested.NestedStack) else None
            if child is not None and child.status.endswith(_CLEANUP):
                child.clean_up()
        outcome = self.status.removesuffix(_CLEANUP)
        # A rollback can give a custom resource its earlier id again.
        replaced = [
            resource
            for resource in self.replaced
            if resource.physical_resource_id != self.deployed[resource.logical_resource_id].physical_resource_id
        ]
        self.replaced = []
        dropped = [self.deployed.pop(name) for name in self.deployed.keys() - self.resource_map.definitions.keys()]
        failed = self._remove(dropped + replaced)
        self._enter(outcome, "One or more resources could not be deleted." if failed else None)

    def _delete(self) -> None:
        if failed := self._remove(self.stack_resources):
            self._enter("DELETE_FAILED", _failure("delete", failed))
            return
        with LOCK:
            self._backend.deleted_stacks[self.stack_id] = self._backend.stacks.pop(self.stack_id)
            for export in self.exports:
                self._backend.exports.pop(export.name, None)
            self.deletion_time = datetime.now(UTC)
            self._enter("DELETE_COMPLETE")

    def _converge(self, template: Template) -> list[str]:
        """Creates and updates until a resource fails, and names that one."""
        pending = dict(template.definitions)
        while pending:
            ready = [name for name in pending if not template.needs[name] & pending.keys()]
            name = max(ready, key=lambda name: _may_run_code(pending[name]["Type"]))
            if not self._apply(template, name, pending.pop(name)):
                return [name]
        return []

    def _apply(self, template: Template, name: str, definition: Json) -> bool:
        kind = definition["Type"]
        properties = template.evaluate(definition.get("Properties", {}))
        verb = "UPDATE" if name in self.deployed else "CREATE"
        kept = self._keep_or_replace(name, properties)
        resource = self.deployed[name] = kept or _kind_of(kind)(self, name, kind)
        resource.needs = template.needs[name]
        resource.deletion_policy = template.evaluate(definition.get("DeletionPolicy", "Delete"))
        resource.replace_policy = template.evaluate(definition.get("UpdateReplacePolicy", "Delete"))
        old, resource.properties = resource.properties, properties
        if kept is None:
            return self._step(resource, verb, resource.create)
        return old == properties or self._step(resource, verb, lambda: resource.update(old))

    def _keep_or_replace(self, name: str, properties: Json) -> Resource | None:
        """The resource that can take these properties in place. A rollback goes back to the one that was replaced."""
        current = self.deployed.get(name)
        if current is None or current.identity(current.properties) == current.identity(properties):
            return current
        if self.status.startswith("UPDATE_ROLLBACK"):
            earlier = next(resource for resource in self.replaced if resource.logical_resource_id == name)
            self.replaced[self.replaced.index(earlier)] = current
            return earlier
        current.deletion_policy = current.replace_policy
        self.replaced.append(current)
        return None

    def _remove(self, going: list[Resource], *, rolling_back: bool = False) -> list[str]:
        """Deletes all that it can, and names what failed. Whatever a failed resource needs stays."""
        pending = [resource for resource in going if resource.status not in _GONE]
        failed: list[Resource] = []
        while True:
            needed = {name for resource in pending + failed for name in resource.needs}
            ready = [resource for resource in pending if resource.logical_resource_id not in needed]
            if not ready:
                return [resource.logical_resource_id for resource in failed]
            resource = min(ready, key=lambda resource: _may_run_code(resource.cf_resource_type))
            pending.remove(resource)
            policy = resource.deletion_policy
            if policy == "Retain" or (policy == "RetainExceptOnCreate" and not rolling_back):
                self._record(resource, "DELETE_SKIPPED")
            elif not self._step(resource, "DELETE", resource.delete):
                failed.append(resource)

    def _step(self, resource: Resource, verb: str, change: Callable[[], None]) -> bool:
        self._record(resource, f"{verb}_IN_PROGRESS")
        try:
            change()
        except Exception as error:  # whatever a model raises is the resource's failure
            if not isinstance(error, custom.ProviderError | nested.NestedStackError):
                logging.exception("%s %s", verb, resource.logical_resource_id)
            self._record(resource, f"{verb}_FAILED", str(getattr(error, "message", error)))
            return False
        self._record(resource, f"{verb}_COMPLETE")
        return True

    def _record(self, resource: Resource, status: str, reason: str | None = None) -> None:
        with LOCK:
            resource.status, resource.status_reason = status, reason
            names = (resource.logical_resource_id, resource.physical_resource_id, resource.cf_resource_type)
            self.events.append(models.Event(self.stack_id, self.name, *names, status, reason, None))

    def _publish(self) -> None:
        template = self.resource_map
        outputs = {name: template.evaluate(output) for name, output in template.enabled("Outputs").items()}
        with LOCK:
            self._outputs = [
                {"OutputKey": name, "OutputValue": str(o["Value"]), "ExportName": o.get("Export", {}).get("Name")}
                for name, o in outputs.items()
            ]
            self.cross_stack_resources.update({export.name: export for export in self.exports})


def _kind_of(kind: str) -> type[Resource]:
    if kind == nested.KIND:
        return nested.NestedStack
    return awseks.kind_of(kind) or (custom.CustomResource if custom.is_custom(kind) else resources.kind_of(kind))


def _may_run_code(kind: str) -> bool:
    """A nested stack may hold a custom resource, so it gets the same hard order."""
    return kind == nested.KIND or custom.is_custom(kind)


def _failure(verb: str, names: list[str]) -> str:
    return f"The following resource(s) failed to {verb}: [{', '.join(names)}]."
