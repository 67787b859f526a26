"""Holds each request that is signed with a role's session to that role's policies, on the real resource ARNs."""

import json
import re
from dataclasses import dataclass
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

from moto.cloudformation.exceptions import ValidationError
from moto.cloudformation.models import cloudformation_backends
from moto.ec2.models import ec2_backends
from moto.elb.models import elb_backends
from moto.elbv2.models import elbv2_backends
from moto.iam.models import iam_backends
from werkzeug import Request, Response

from . import policies, sessions
from .policies import Target
from .world import ACCOUNT, Json

denials: list[Json] = []

_CREDENTIAL = re.compile(r"Credential=([^/]+)/\d+/([^/]+)/([^/]+)/")

# Services with no action in the request: signing name, method, path, action, resource.
_ROUTES = [
    ("eks", "GET", r"/clusters/([^/]+)", "DescribeCluster", "cluster/"),
    ("eks", "GET", r"/clusters/([^/]+)/node-groups", "ListNodegroups", "cluster/"),
    ("eks", "GET", r"/clusters/([^/]+)/fargate-profiles", "ListFargateProfiles", "cluster/"),
    ("eks", "GET", r"/clusters/([^/]+)/capabilities", "ListCapabilities", "cluster/"),
    ("eks", "GET", r"/clusters/([^/]+)/node-groups/([^/]+)", "DescribeNodegroup", "nodegroup/"),
    ("eks", "GET", r"/clusters/([^/]+)/fargate-profiles/([^/]+)", "DescribeFargateProfile", "fargateprofile/"),
    ("lambda", "POST", r"/2015-03-31/functions/(?:.*:function:)?([^/]+)/invocations", "InvokeFunction", "function:"),
    ("lambda", "GET", r"/2015-03-31/functions/(?:.*:function:)?([^/]+)", "GetFunction", "function:"),
    ("route53", "GET", r"/2013-04-01/hostedzone", "ListHostedZones", ""),
    ("route53", "GET", r"/2013-04-01/hostedzone/([^/]+)/rrset", "ListResourceRecordSets", "hostedzone/"),
    ("route53", "POST", r"/2013-04-01/hostedzone/([^/]+)/rrset/?", "ChangeResourceRecordSets", "hostedzone/"),
]
_ARN_PARAMETERS = (
    "executionArn",
    "RoleArn",
    "stateMachineArn",
    "EndpointGroupArn",
    "AcceleratorArn",
    "LoadBalancerArn",
    "TargetGroupArn",
)
_EC2_KINDS = {
    "GroupId": "security-group",
    "InstanceId": "instance",
    "LaunchTemplateId": "launch-template",
    "NetworkInterfaceId": "network-interface",
    "SnapshotId": "snapshot",
    "VolumeId": "volume",
    "VpcEndpointId": "vpc-endpoint",
}


@dataclass
class _Call:
    service: str
    region: str
    action: str
    parameters: Json

    def arn(self, resource: str) -> str:
        return f"arn:aws:{self.service}:{self.region}:{ACCOUNT}:{resource}"


def refusal(request: Request) -> Response | None:
    """The service's own form of access denied, or None if the request may go on."""
    credential = _CREDENTIAL.search(request.headers.get("Authorization", ""))
    session = sessions.of_key(credential[1]) if credential else None
    if credential is None or session is None or not session.role:
        return None
    call = _read(request, service=credential[3], region=credential[2])
    action = f"{call.service}:{call.action}"
    if action == "sts:GetCallerIdentity":
        return None
    for target in _targets(call):
        target.context["aws:RequestedRegion"] = call.region
        if not policies.allows(session.role, action, target):
            denials.append({"Role": session.role, "Action": action, "Resource": target.arn})
            message = f"User: {session.role} is not authorized to perform: {action} on resource: {target.arn}"
            return _denied(request, call.service, message)
    return None


def _read(request: Request, service: str, region: str) -> _Call:
    if target := request.headers.get("X-Amz-Target"):
        return _Call(service, region, target.rpartition(".")[2], json.loads(request.get_data() or "{}"))
    if _is_query(request):
        form = dict(parse_qsl(request.get_data(as_text=True)))
        return _Call(service, region, form["Action"], form)
    for name, method, pattern, action, kind in _ROUTES:
        if (name, method) == (service, request.method) and (path := re.fullmatch(pattern, request.path)):
            given = {"path": kind + "/".join(path.groups()), "body": request.get_data(as_text=True)}
            return _Call(service, region, action, given)
    return _Call(service, region, f"{request.method} {request.path}", {})


def _is_query(request: Request) -> bool:
    return bool(request.mimetype == "application/x-www-form-urlencoded")


def _targets(call: _Call) -> list[Target]:
    """A call that names no resource, or that IAM cannot scope to one, needs a grant on "*"."""
    given = call.parameters
    if call.service in ("ec2", "elasticloadbalancing") and call.action.startswith("Describe"):
        return [Target("*")]
    match call.service:
        case "eks" | "lambda" if "path" in given:
            return [Target(call.arn(given["path"]))]
        case "route53" if given.get("path"):
            actions = re.findall(r"<Action>(\w+)</Action>", given["body"])
            types = re.findall(r"<Type>(\w+)</Type>", given["body"])
            arn, key = "arn:aws:route53:::" + given["path"], "route53:ChangeResourceRecordSets"
            changes = zip(actions, types, strict=True)
            return [Target(arn, {key + "Actions": a, key + "RecordTypes": t}) for a, t in changes] or [Target(arn)]
        case "ssm":
            names = given.get("Names") or [given[key] for key in ("Name", "Path") if key in given]
            return [Target(call.arn("parameter/" + name.lstrip("/"))) for name in names] or [Target("*")]
        case "logs" if "logGroupName" in given:
            stream = f"log-stream:{given['logStreamName']}" if "logStreamName" in given else "*"
            return [Target(call.arn(f"log-group:{given['logGroupName']}:{stream}"))]
        case "cloudformation" if "StackName" in given:
            return [Target(_stack_arn(call, given["StackName"]))]
        case "elasticloadbalancing" if "LoadBalancerName" in given:
            balancer = elb_backends[ACCOUNT][call.region].load_balancers.get(given["LoadBalancerName"])
            tags = dict(balancer.tags) if balancer else {}
            return [_tagged(call, call.arn(f"loadbalancer/{given['LoadBalancerName']}"), tags)]
        case "iam" if "InstanceProfileName" in given:
            return [_instance_profile(call, given["InstanceProfileName"])]
        case "ec2" if call.action == "CreateTags":
            return _tagging_targets(call)
        case "ec2":
            return _ec2_targets(call) or [Target("*")]
    arn = next((given[key] for key in _ARN_PARAMETERS if key in given), "*")
    if call.service == "elasticloadbalancing":
        return [_tagged(call, arn, elbv2_backends[ACCOUNT][call.region].tagging_service.get_tag_dict_for_resource(arn))]
    return [Target(arn)]


def _stack_arn(call: _Call, name: str) -> str:
    try:
        return str(cloudformation_backends[ACCOUNT][call.region].get_stack(name).stack_id)
    except ValidationError:
        return name if name.startswith("arn:") else call.arn(f"stack/{name}/*")


def _instance_profile(call: _Call, name: str) -> Target:
    profile = iam_backends[ACCOUNT]["aws"].instance_profiles.get(name)
    if profile is None:
        return Target(f"arn:aws:iam::{ACCOUNT}:instance-profile/{name}")
    return _tagged(call, profile.arn, {tag["Key"]: tag["Value"] for tag in profile.tags})


def _ec2_targets(call: _Call) -> list[Target]:
    ec2 = ec2_backends[ACCOUNT][call.region]
    targets = []
    for key, name in call.parameters.items():
        if kind := _EC2_KINDS.get(key.partition(".")[0]):
            targets.append(_tagged(call, _ec2_arn(call, kind, name), ec2.tags.get(name, {})))
            # Of these kinds, only interfaces and security groups have this key. An endpoint has not.
            if found := ec2.enis.get(name) or ec2.get_security_group_from_id(name):
                targets[-1].context["ec2:Vpc"] = call.arn(f"vpc/{found.vpc_id}")
    return targets


def _ec2_arn(call: _Call, kind: str, name: str) -> str:
    return f"arn:aws:ec2:{call.region}:{'' if kind == 'snapshot' else ACCOUNT}:{kind}/{name}"


def _tagging_targets(call: _Call) -> list[Target]:
    """One for each resource and new tag."""
    given, tags = call.parameters, ec2_backends[ACCOUNT][call.region].tags
    new = {given[key]: given.get(key.replace(".Key", ".Value"), "") for key in given if key.endswith(".Key")}
    targets = []
    for name in [given[key] for key in given if key.startswith("ResourceId.")]:
        kind = {"vol": "volume", "snap": "snapshot"}.get(name.partition("-")[0], "other")
        for key, value in new.items():
            targets.append(_tagged(call, _ec2_arn(call, kind, name), tags.get(name, {})))
            targets[-1].context |= {"aws:TagKeys": key, f"aws:RequestTag/{key}": value}
    return targets


def _tagged(call: _Call, arn: str, tags: dict[str, str]) -> Target:
    prefixes = ("aws", call.service)
    return Target(arn, {f"{prefix}:ResourceTag/{key}": value for key, value in tags.items() for prefix in prefixes})


def _denied(request: Request, service: str, message: str) -> Response:
    if not _is_query(request):
        body = json.dumps({"__type": "AccessDeniedException", "message": message})
        return Response(body, 403, {"X-Amzn-ErrorType": "AccessDeniedException"}, mimetype="application/json")
    if service == "ec2":
        form = "<Response><Errors><Error><Code>UnauthorizedOperation</Code>{}</Error></Errors></Response>"
    else:
        form = "<ErrorResponse><Error><Code>AccessDenied</Code>{}</Error></ErrorResponse>"
    return Response(form.format(f"<Message>{escape(message)}</Message>"), 403, mimetype="text/xml")
