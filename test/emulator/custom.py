"""Custom resources: sends Create, Update and Delete to the provider, and goes by its answer."""

import copy
import json
import os
import queue
import urllib.request
import uuid
from typing import Any

from .resources import Resource
from .world import DOOR, SECURE_DOOR, Json

_MAX_RESPONSE_BYTES = 4096
_DEFAULT_TIMEOUT_SECONDS = 3600

_waiting: dict[str, queue.SimpleQueue[bytes]] = {}


class ProviderError(Exception):
    pass


def is_custom(resource_type: str) -> bool:
    return resource_type.startswith("Custom::") or resource_type == "AWS::CloudFormation::CustomResource"


def answer(request_id: str, body: bytes) -> None:
    """Takes a PUT to a response URL. The first one counts."""
    _waiting[request_id].put(body)


class CustomResource(Resource):
    data: Json

    def create(self) -> None:
        self._call("Create", {})

    def update(self, old: Json) -> None:
        if old["ServiceToken"] != self.properties["ServiceToken"]:
            self.properties = old
            raise ProviderError("Modifying service token is not allowed.")
        previous = copy.copy(self)
        previous.properties = old
        self._call("Update", {"PhysicalResourceId": self.physical_resource_id, "OldResourceProperties": _strings(old)})
        if self.physical_resource_id != previous.physical_resource_id:
            self.stack.replaced.append(previous)

    def delete(self) -> None:
        self._call("Delete", {"PhysicalResourceId": self.physical_resource_id})

    def get_cfn_attribute(self, name: str) -> Any:
        return self.data[name]

    def provider(self) -> str:
        """The ARN of the function that gets the events."""
        return str(self.properties["ServiceToken"])

    def _call(self, request_type: str, extra: Json) -> None:
        request_id = str(uuid.uuid4())
        _waiting[request_id] = queue.SimpleQueue()
        event = {
            "RequestType": request_type,
            "ServiceToken": self.provider(),
            "ResponseURL": f"{SECURE_DOOR}/_rig/responses/{request_id}?X-Amz-Signature={os.environ['RIG_SIGNATURE']}",
            "StackId": self.stack.stack_id,
            "RequestId": request_id,
            "LogicalResourceId": self.logical_resource_id,
            "ResourceType": self.cf_resource_type,
            "ResourceProperties": _strings(self.properties),
            **extra,
        }
        url = f"{DOOR}/2015-03-31/functions/{self.provider()}/invocations"
        invoke = urllib.request.Request(url, json.dumps(event).encode(), {"X-Amz-Invocation-Type": "Event"})
        urllib.request.urlopen(invoke).close()

        try:
            body = _waiting[request_id].get(
                timeout=int(self.properties.get("ServiceTimeout", _DEFAULT_TIMEOUT_SECONDS))
            )
        except queue.Empty:
            raise ProviderError("CloudFormation did not receive a response from your Custom Resource.") from None
        if len(body) > _MAX_RESPONSE_BYTES:
            raise ProviderError("Response object is too long.")
        self._accept(request_type, json.loads(body))

    def _accept(self, request_type: str, response: Json) -> None:
        physical_id = response.get("PhysicalResourceId")
        if not physical_id or (request_type == "Delete" and physical_id != self.physical_resource_id):
            raise ProviderError("Invalid PhysicalResourceId")
        self.physical_resource_id, self.data = physical_id, response.get("Data") or {}
        if response["Status"] != "SUCCESS":
            raise ProviderError(
                f"Received response status [FAILED] from custom resource. Message returned: {response.get('Reason')}"
            )


def _strings(value: Any) -> Any:
    """CloudFormation hands a provider every scalar as a string."""
    if isinstance(value, dict):
        return {key: _strings(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strings(item) for item in value]
    return value if isinstance(value, str) else json.dumps(value)
