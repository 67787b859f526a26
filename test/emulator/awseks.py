"""Stands in for the providers behind the custom resources of CDK's awseks, which need the AWS CLI and a real EKS."""

import json
from typing import Any

from . import clusters, custom, resources
from .resources import Resource
from .world import ACCOUNT, Json

_PREFIX = "Custom::AWSCDK-EKS-"


class Cluster(Resource):
    """As in EKS, the role that creates the cluster administers it, whatever the authentication mode."""

    def create(self) -> None:
        config = self.properties["Config"]
        self._cluster = resources.Cluster(self.stack, self.logical_resource_id, "AWS::EKS::Cluster")
        self._cluster.properties = {
            "Name": config.get("name", self.physical_resource_id),
            "RoleArn": config["roleArn"],
            "ResourcesVpcConfig": {"SubnetIds": config["resourcesVpcConfig"]["subnetIds"]},
            "AccessConfig": {
                "AuthenticationMode": config.get("accessConfig", {}).get("authenticationMode", "CONFIG_MAP")
            },
        }
        self._cluster.create()
        self.physical_resource_id = self._cluster.physical_resource_id
        _let_in(self.physical_resource_id, self.properties["AssumeRoleArn"], ["system:masters"])

    def delete(self) -> None:
        self._cluster.delete()

    def get_cfn_attribute(self, name: str) -> Any:
        return self._cluster.get_cfn_attribute(name)


class Kubectl(custom.CustomResource):
    """A chart, manifest, patch or add-on. Its events go to the function CLUSTER-kubectl, which the rig serves."""

    def provider(self) -> str:
        return f"arn:aws:lambda:{self.region}:{ACCOUNT}:function:{self.properties['ClusterName']}-kubectl"

    def create(self) -> None:
        super().create()
        for manifest in json.loads(self.properties.get("Manifest", "[]")):
            if manifest["metadata"]["name"] == "aws-auth":
                for mapping in json.loads(manifest["data"]["mapRoles"]):
                    _let_in(self.properties["ClusterName"], mapping["rolearn"], mapping["groups"])


def _let_in(cluster: str, role: str, groups: list[str]) -> None:
    entry: Json = {"ClusterName": cluster, "PrincipalArn": role, "KubernetesGroups": groups}
    clusters.grant(entry)


def kind_of(resource_type: str) -> type[Resource] | None:
    if resource_type == _PREFIX + "Cluster":
        return Cluster
    return Kubectl if resource_type.startswith(_PREFIX) or resource_type == "AWS::EKS::Addon" else None
