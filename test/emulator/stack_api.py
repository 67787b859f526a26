"""Puts the rig's stacks behind moto's CloudFormation API."""

import contextlib

from moto.cloudformation import models, responses
from moto.cloudformation.exceptions import CloudFormationError, ValidationError
from moto.core.responses import ActionResult, EmptyResult

from .nested import template_at
from .resources import Resource
from .stacks import Stack
from .templates import Template
from .world import Json

_UPDATABLE = ("CREATE_COMPLETE", "UPDATE_COMPLETE", "UPDATE_ROLLBACK_COMPLETE")


def install() -> None:
    models.Stack = Stack
    models.ChangeSet._parse_template = _parse_change_set
    responses.get_stack_from_s3_url = template_at
    responses.StackResourceDTO = _describe
    responses.CloudFormationResponse._validate_status = lambda _, stack: _check_updatable(stack)
    responses.CloudFormationResponse.describe_change_set = lambda response: ActionResult(_change_set(response))
    responses.CloudFormationResponse.execute_change_set = _execute_change_set
    responses.CloudFormationResponse.delete_change_set = _delete_change_set
    responses.CloudFormationResponse.delete_stack = _delete_stack
    responses.CloudFormationResponse.list_stack_resources = _list_stack_resources


def _parse_change_set(change_set: models.ChangeSet) -> None:
    change_set.template_dict = Stack.parse_template(change_set.template)


def _check_updatable(stack: Stack) -> None:
    if stack.status not in _UPDATABLE:
        raise ValidationError(message=f"Stack:{stack.stack_id} is in {stack.status} state and can not be updated.")


class ChangeSetNotFoundError(CloudFormationError):
    code = "ChangeSetNotFound"


def _change_set(response: responses.CloudFormationResponse) -> models.ChangeSet:
    """moto finds a change set by its name alone, and CDK gives every stack's the same name."""
    name, stack = response._get_param("ChangeSetName"), response._get_param("StackName")
    for found in response.cloudformation_backend.change_sets.values():
        if name == found.change_set_id or (
            name == found.change_set_name and stack in (found.stack_name, found.stack_id)
        ):
            return found
    raise ChangeSetNotFoundError(f"ChangeSet [{name}] does not exist")


def _delete_change_set(response: responses.CloudFormationResponse) -> ActionResult:
    with contextlib.suppress(ChangeSetNotFoundError):
        del response.cloudformation_backend.change_sets[_change_set(response).change_set_id]
    return EmptyResult()


def _execute_change_set(response: responses.CloudFormationResponse) -> ActionResult:
    change_set = _change_set(response)
    stack = change_set.stack
    if change_set.change_set_type == "CREATE":
        stack.template, stack.template_dict = change_set.template, change_set.template_dict
        stack.resource_map = Template(stack, stack.template_dict, change_set.parameters)
        stack.create_resources()
    else:
        _check_updatable(stack)
        stack.update(change_set.template, None, change_set.parameters, None)
    return _delete_change_set(response)


def _delete_stack(response: responses.CloudFormationResponse) -> ActionResult:
    backend, name = response.cloudformation_backend, response._get_param("StackName")
    stack = next((s for s in backend.stacks.values() if name in (s.name, s.stack_id)), None)
    if stack is None or stack.status == "DELETE_IN_PROGRESS":
        return EmptyResult()
    if stack.status.endswith("IN_PROGRESS") and stack.status != "REVIEW_IN_PROGRESS":
        raise ValidationError(message=f"Stack [{stack.name}] cannot be deleted while in status {stack.status}")
    stack.delete(response._get_param("RetainResources") or [])
    return EmptyResult()


def _list_stack_resources(response: responses.CloudFormationResponse) -> ActionResult:
    stack = response.cloudformation_backend.get_stack(response._get_param("StackName"))
    return ActionResult({"StackResourceSummaries": [_describe(stack, r) for r in stack.stack_resources]})


def _describe(stack: Stack, resource: Resource) -> Json:
    return {
        "StackId": stack.stack_id,
        "StackName": stack.name,
        "LogicalResourceId": resource.logical_resource_id,
        "PhysicalResourceId": resource.physical_resource_id,
        "ResourceType": resource.cf_resource_type,
        "ResourceStatus": resource.status,
        "ResourceStatusReason": resource.status_reason,
        "Timestamp": stack.creation_time,
        "LastUpdatedTimestamp": stack.creation_time,
    }
