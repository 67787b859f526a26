"""AWS::CloudFormation::Stack: a stack of its own, which its parent creates, updates and deletes."""

import secrets
from typing import Any

from moto.cloudformation.models import cloudformation_backends
from moto.cloudformation.utils import generate_stack_id, get_stack_from_s3_url

from .resources import Resource
from .world import ACCOUNT, LOCK, Json

KIND = "AWS::CloudFormation::Stack"


class NestedStackError(Exception):
    pass


def template_at(url: str, account_id: str = ACCOUNT, partition: str = "aws") -> str:
    return str(get_stack_from_s3_url(url.replace("127.0.0.1", "localhost", 1), account_id, partition))


class NestedStack(Resource):
    child: Any = None

    def create(self) -> None:
        name = f"{self.stack.name}-{self.logical_resource_id}-{secrets.token_hex(6).upper()}"
        self.physical_resource_id = generate_stack_id(name, self.region, ACCOUNT)
        with LOCK:
            self.child = type(self.stack)(
                stack_id=self.physical_resource_id,
                name=name,
                template=template_at(self.properties["TemplateURL"]),
                parameters=self._parameters(),
                account_id=ACCOUNT,
                region_name=self.region,
            )
            self.child.parent_id, self.child.root_id = self.stack.stack_id, self.stack.root_id or self.stack.stack_id
            cloudformation_backends[ACCOUNT][self.region].stacks[self.physical_resource_id] = self.child
        self.child.create_nested()
        self._expect("CREATE_COMPLETE", "created")

    def update(self, old: Json) -> None:
        with LOCK:
            template = template_at(self.properties["TemplateURL"])
        self.child.update_nested(template, self._parameters(), self.stack.status)
        self._expect("CLEANUP_IN_PROGRESS", "updated")

    def delete(self) -> None:
        if self.child is not None and self.child.status != "DELETE_COMPLETE":
            self.child.delete_nested()
            self._expect("DELETE_COMPLETE", "deleted")

    def get_cfn_attribute(self, name: str) -> Any:
        return {"Outputs." + output["OutputKey"]: output["OutputValue"] for output in self.child.outputs}[name]

    def _parameters(self) -> dict[str, str]:
        return {name: str(value) for name, value in self.properties.get("Parameters", {}).items()}

    def _expect(self, status: str, verb: str) -> None:
        """As in AWS, the parent names the resources that failed. Their reasons are in the nested stack's own events."""
        if not self.child.status.endswith(status):
            raise NestedStackError(
                f"Embedded stack {self.child.stack_id} was not successfully {verb}: {self.child.status_reason}"
            )
