"""STS AssumeRole, for a caller that the role's trust policy lets in. It returns the rig's session of that role."""

import json
from datetime import UTC, datetime, timedelta

from moto.core.responses import ActionResult
from moto.iam.models import iam_backends
from moto.sts.exceptions import STSClientError
from moto.sts.responses import TokenResponse

from . import sessions
from .world import ACCOUNT, as_list


def install() -> None:
    original = TokenResponse.assume_role

    def assume_role(response: TokenResponse) -> ActionResult:
        caller = sessions.of_key(response.get_access_key())
        if caller is None or not caller.role:  # the CDK CLI, with the bootstrap's roles
            return original(response)
        role = response._get_param("RoleArn")
        if not _trusted_by(role) & {caller.role, f"arn:aws:iam::{ACCOUNT}:root"}:
            message = f"User: {caller.role} is not authorized to perform: sts:AssumeRole on resource: {role}"
            raise STSClientError("AccessDenied", message)
        session = sessions.of_role(role)
        credentials = {
            "AccessKeyId": session.key,
            "SecretAccessKey": session.secret,
            "SessionToken": session.token,
            "Expiration": datetime.now(UTC) + timedelta(hours=1),
        }
        return ActionResult({"Credentials": credentials})

    TokenResponse.assume_role = assume_role


def _trusted_by(role_arn: str) -> set[str]:
    principals: set[str] = set()
    for role in iam_backends[ACCOUNT]["aws"].roles.values():
        if role.arn == role_arn:
            document = role.assume_role_policy_document
            for statement in as_list((json.loads(document) if isinstance(document, str) else document)["Statement"]):
                principals.update(as_list(statement["Principal"].get("AWS", [])))
    return principals
