"""Creates, updates and deletes one resource of a stack, mostly through moto's models."""

import json
from typing import Any

from moto.cloudformation import parsing
from moto.ec2.models import ec2_backends
from moto.ec2.models.core import TaggedEC2Resource
from moto.eks.models import eks_backends
from moto.iam.models import iam_backends
from moto.route53.models import route53_backends

from . import clusters
from .world import ACCOUNT, LOCK, Json

_LONGEST_NAME = 80

_CREATE_ONLY = {
    "AWS::EC2::SecurityGroup": ("GroupDescription", "GroupName", "VpcId"),
    "AWS::EC2::SecurityGroupIngress": ("GroupId", "SourceSecurityGroupId", "IpProtocol", "FromPort", "ToPort"),
    "AWS::EKS::AccessEntry": ("ClusterName", "PrincipalArn"),
    "AWS::EKS::Cluster": ("Name", "RoleArn"),
    "AWS::IAM::ManagedPolicy": ("Description", "ManagedPolicyName", "Path"),
    "AWS::IAM::Role": ("RoleName", "Path"),
    "AWS::Lambda::Function": ("FunctionName",),
    "AWS::Logs::LogGroup": ("LogGroupName",),
    "AWS::SSM::Parameter": ("Name",),
    "AWS::StepFunctions::StateMachine": ("StateMachineName", "StateMachineType"),
}


def _generated_name(resource_type: str, stack: str, logical_id: str) -> str:
    """Like CloudFormation, it cuts both parts of a name that would be too long, as those in a nested stack are."""
    name: str = parsing.generate_resource_name(resource_type, stack, logical_id)
    if len(name) > _LONGEST_NAME:
        name = parsing.generate_resource_name(resource_type, stack[:25], logical_id[:25])
    return name


class Resource:
    """A type that moto lacks. It takes its place in the order, and has a name and an ARN but no effect."""

    def __init__(self, stack: Any, logical_id: str, resource_type: str) -> None:
        self.stack = stack
        self.region: str = stack.region_name
        self.logical_resource_id = logical_id
        self.cf_resource_type = resource_type
        self.physical_resource_id = _generated_name(resource_type, stack.name, logical_id)
        self.properties: Json = {}
        self.needs: set[str] = set()
        self.deletion_policy = "Delete"
        self.replace_policy = "Delete"
        self.status = ""
        self.status_reason: str | None = None

    def identity(self, properties: Json) -> list[Any]:
        """The values that cannot change in place. If one does, CloudFormation replaces the resource."""
        return [properties.get(name) for name in _CREATE_ONLY.get(self.cf_resource_type, ())]

    def create(self) -> None:
        pass

    def update(self, old: Json) -> None:
        pass

    def delete(self) -> None:
        pass

    def get_cfn_attribute(self, name: str) -> Any:
        if name != "Arn":
            raise LookupError(f"the rig has no attribute {name} for {self.cf_resource_type}")
        service = self.cf_resource_type.split("::")[1].lower()
        return f"arn:aws:{service}:{self.region}:{ACCOUNT}:{self.physical_resource_id}"


class Modelled(Resource):
    """A type that moto has a CloudFormation model for."""

    model: Any = None

    def definition(self) -> Json:
        return {"Type": self.cf_resource_type, "Properties": json.loads(json.dumps(self.properties))}

    def create(self) -> None:
        name_property = parsing.resource_name_property_from_type(self.cf_resource_type)
        name: str = self.properties.get(name_property) or self.physical_resource_id
        with LOCK:
            kind = parsing.resource_class_from_type(self.cf_resource_type)
            self.model = kind.create_from_cloudformation_json(name, self.definition(), ACCOUNT, self.region)
            self.physical_resource_id = getattr(self.model, "physical_resource_id", name)
            if isinstance(self.model, TaggedEC2Resource):
                tags = {
                    "aws:cloudformation:stack-name": self.stack.name,
                    "aws:cloudformation:stack-id": self.stack.stack_id,
                    "aws:cloudformation:logical-id": self.logical_resource_id,
                }
                ec2_backends[ACCOUNT][self.region].create_tags([self.physical_resource_id], tags)

    def update(self, old: Json) -> None:
        with LOCK:
            model = self.model.update_from_cloudformation_json(
                self.model, self.physical_resource_id, self.definition(), ACCOUNT, self.region
            )
            self.model = model or self.model

    def delete(self) -> None:
        if self.model is None:
            return
        with LOCK:
            try:
                self.model.delete(ACCOUNT, self.region)
            except (TypeError, AttributeError):  # moto's own way to tell which of the two a model has
                parsing.parse_and_delete_resource(self.physical_resource_id, self.definition(), ACCOUNT, self.region)

    def get_cfn_attribute(self, name: str) -> Any:
        with LOCK:
            return self.model.get_cfn_attribute(name)


class RouteTable(Modelled):
    def delete(self) -> None:
        with LOCK:
            ec2_backends[ACCOUNT][self.region].route_tables.pop(self.physical_resource_id, None)


class Address(Modelled):
    def delete(self) -> None:
        with LOCK:
            ec2 = ec2_backends[ACCOUNT][self.region]
            ec2.addresses = [address for address in ec2.addresses if address is not self.model]


class InternetGateway(Modelled):
    def delete(self) -> None:
        with LOCK:
            ec2_backends[ACCOUNT][self.region].internet_gateways.pop(self.physical_resource_id, None)


class NatGateway(Modelled):
    def delete(self) -> None:
        if self.model:
            with LOCK:
                ec2_backends[ACCOUNT][self.region].delete_nat_gateway(self.model.id)


class Endpoint(Modelled):
    def delete(self) -> None:
        if self.model:
            with LOCK:
                ec2_backends[ACCOUNT][self.region].delete_vpc_endpoints([self.model.id])


class IngressRule(Modelled):
    rules: tuple[Any, ...] = ()

    def create(self) -> None:
        with LOCK:
            super().create()
            self.rules = (self.model.security_group.ingress_rules[-1],)

    def delete(self) -> None:
        with LOCK:
            for rule in self.rules:
                group = self.model.security_group
                group.ingress_rules = [other for other in group.ingress_rules if other is not rule]


class Role(Modelled):
    def update(self, old: Json) -> None:
        self.model.assume_role_policy_document = json.dumps(self.properties["AssumeRolePolicyDocument"])
        self.model.tags = self.properties.get("Tags", [])
        for policy in old.get("Policies", []):
            self.model.policies.pop(policy["PolicyName"], None)
        for policy in self.properties.get("Policies", []):
            self.model.put_policy(policy["PolicyName"], policy["PolicyDocument"])

    def delete(self) -> None:
        """moto takes the role out of every instance profile first, which CloudFormation does not."""
        with LOCK:
            profiles = iam_backends[ACCOUNT]["aws"].instance_profiles.values()
            if any(role.name == self.physical_resource_id for profile in profiles for role in profile.roles):
                raise RuntimeError("Cannot delete entity, must remove roles from instance profile first.")
            super().delete()


class ManagedPolicy(Modelled):
    def update(self, old: Json) -> None:
        self.model.versions[-1].document = json.dumps(self.properties["PolicyDocument"])

    def delete(self) -> None:
        if self.model:
            with LOCK:
                iam = iam_backends[ACCOUNT]["aws"]
                for role in self.properties["Roles"]:
                    iam.detach_role_policy(self.model.arn, role)
                iam.delete_policy(self.model.arn)


class HostedZone(Modelled):
    def delete(self) -> None:
        """Route 53 refuses while the zone has any record but its own."""
        if self.model:
            with LOCK:
                route53_backends[ACCOUNT]["aws"].delete_hosted_zone(self.model.id)


class Function(Modelled):
    def definition(self) -> Json:
        result = super().definition()
        result["Properties"].pop("Layers", None)  # the rig runs no function that needs one
        return result

    def create(self) -> None:
        super().create()
        self.model.log_level = self.properties.get("LoggingConfig", {}).get("ApplicationLogLevel")


class LogGroup(Modelled):
    def get_cfn_attribute(self, name: str) -> Any:
        return super().get_cfn_attribute(name) + ":*"  # its only attribute is the ARN


class Parameter(Modelled):
    def definition(self) -> Json:
        result = super().definition()
        result["Properties"].setdefault("Name", self.physical_resource_id)
        return result


class StateMachine(Modelled):
    def definition(self) -> Json:
        result = super().definition()
        properties = result["Properties"]
        text = properties.get("DefinitionString") or json.dumps(properties["Definition"])
        for name, value in properties.get("DefinitionSubstitutions", {}).items():
            text = text.replace("${" + name + "}", str(value))
        properties["DefinitionString"] = text
        return result

    def delete(self) -> None:
        with LOCK:
            for execution in self.model.executions if self.model else []:
                self.model.stop_execution(execution.execution_arn)
        super().delete()

    def get_cfn_attribute(self, name: str) -> Any:
        return self.physical_resource_id if name == "Arn" else super().get_cfn_attribute(name)


class Cluster(Resource):
    model: Any = None

    def create(self) -> None:
        self.physical_resource_id = self.properties.get("Name", self.physical_resource_id)
        subnets = self.properties["ResourcesVpcConfig"]["SubnetIds"]
        with LOCK:
            self.model = eks_backends[ACCOUNT][self.region].create_cluster(
                self.physical_resource_id, self.properties["RoleArn"], {"subnetIds": subnets}
            )
        self.update({})

    def update(self, old: Json) -> None:
        mode = self.properties.get("AccessConfig", {}).get("AuthenticationMode", "CONFIG_MAP")
        self.model.access_config = {"authenticationMode": mode}
        self.model.deletion_protection = str(self.properties.get("DeletionProtection")).lower() == "true"

    def delete(self) -> None:
        if self.model is None:
            return
        with LOCK:
            eks = eks_backends[ACCOUNT][self.region]
            if self.physical_resource_id in eks.clusters:
                if self.model.deletion_protection:
                    raise RuntimeError("Cluster has deletion protection enabled")
                eks.delete_cluster(self.physical_resource_id)

    def get_cfn_attribute(self, name: str) -> Any:
        return {
            "Arn": self.model.arn,
            "Endpoint": self.model.endpoint,
            "ClusterSecurityGroupId": self.model.resources_vpc_config["clusterSecurityGroupId"],
            "OpenIdConnectIssuerUrl": self.model.identity["oidc"]["issuer"],
        }[name]


class AccessEntry(Resource):
    def create(self) -> None:
        with LOCK:
            cluster = eks_backends[ACCOUNT][self.region].describe_cluster(self.properties["ClusterName"])
        if getattr(cluster, "access_config", None) == {"authenticationMode": "CONFIG_MAP"}:
            raise RuntimeError("The cluster's authentication mode must be API or API_AND_CONFIG_MAP")
        clusters.grant(self.properties)

    def update(self, old: Json) -> None:
        clusters.revoke(old)
        self.create()

    def delete(self) -> None:
        clusters.revoke(self.properties)


_OWN: dict[str, type[Resource]] = {
    "AWS::EC2::EIP": Address,
    "AWS::EC2::InternetGateway": InternetGateway,
    "AWS::EC2::NatGateway": NatGateway,
    "AWS::EC2::RouteTable": RouteTable,
    "AWS::EC2::SecurityGroupIngress": IngressRule,
    "AWS::EC2::VPCEndpoint": Endpoint,
    "AWS::EKS::AccessEntry": AccessEntry,
    "AWS::EKS::Cluster": Cluster,
    "AWS::IAM::ManagedPolicy": ManagedPolicy,
    "AWS::IAM::Role": Role,
    "AWS::Lambda::Function": Function,
    "AWS::Lambda::LayerVersion": Resource,
    "AWS::Logs::LogGroup": LogGroup,
    "AWS::Route53::HostedZone": HostedZone,
    "AWS::SSM::Parameter": Parameter,
    "AWS::StepFunctions::StateMachine": StateMachine,
}


def kind_of(resource_type: str) -> type[Resource]:
    return _OWN.get(resource_type) or (Modelled if resource_type in parsing.get_model_map() else Resource)
