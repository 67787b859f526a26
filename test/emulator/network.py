"""Makes EC2 refuse to delete what is still in use, as AWS does, and gives services their network interfaces."""

import contextlib
import functools
from collections.abc import Callable, Iterable
from typing import Any

from moto.ec2.exceptions import DependencyViolationError, EC2ClientError, InvalidSubnetIdError
from moto.ec2.models import EC2Backend, ec2_backends
from moto.ec2.models.instances import Instance
from moto.ec2.responses.elastic_network_interfaces import ElasticNetworkInterfaces
from moto.ec2.utils import filter_dict_attribute_mapping
from moto.eks.exceptions import ResourceInUseException
from moto.eks.models import EKSBackend
from moto.elb.models import ELBBackend
from moto.elbv2.models import ELBv2Backend

from .world import ACCOUNT

# A test can ask for an interface that an AWS service holds. The first tag's value is the interface's type.
# The second says after how many listings the service lets go of it.
_HELD_TAG = "rig:held-as"
_LISTINGS_TAG = "rig:gone-after-listings"


def install() -> None:
    filter_dict_attribute_mapping["iam-instance-profile.arn"] = "iam_instance_profile.Arn"  # a filter that moto lacks
    for owner, name, patch in (
        (EC2Backend, "delete_subnet", _delete_subnet),
        (EC2Backend, "delete_security_group", _delete_security_group),
        (EC2Backend, "delete_vpc", _delete_vpc),
        (EC2Backend, "create_network_interface", _create_interface),
        (EC2Backend, "get_all_network_interfaces", _list_interfaces),
        (EC2Backend, "create_vpc_endpoint", _create_endpoint),
        (EC2Backend, "delete_nat_gateway", _delete_nat_gateway),
        (ElasticNetworkInterfaces, "delete_network_interface", _delete_interface),
        (Instance, "terminate", _terminate),
        (ELBv2Backend, "create_load_balancer", _create_balancer),
        (ELBv2Backend, "delete_load_balancer", _delete_balancer),
        (ELBBackend, "create_load_balancer", _create_classic_balancer),
        (ELBBackend, "delete_load_balancer", _delete_classic_balancer),
        (EKSBackend, "create_cluster", _create_cluster),
        (EKSBackend, "delete_cluster", _delete_cluster),
    ):
        setattr(owner, name, _around(getattr(owner, name), patch))


def _around(original: Callable[..., Any], patch: Callable[..., Any]) -> Callable[..., Any]:
    """The patch gets the object, a function that makes the original call, and the call's arguments."""

    @functools.wraps(original)
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        return patch(self, lambda: original(self, *args, **kwargs), *args, **kwargs)

    return method


Call = Callable[[], Any]


def _delete_subnet(ec2: Any, call: Call, subnet_id: str) -> Any:
    if any(interface.subnet.id == subnet_id for interface in ec2.enis.values()):
        raise DependencyViolationError(f"The subnet '{subnet_id}' has dependencies and cannot be deleted.")
    return call()


def _delete_security_group(ec2: Any, call: Call, name: str | None = None, group_id: str | None = None) -> Any:
    group = ec2.get_security_group_by_name_or_id(group_id or name)
    if group and (_has_interface(ec2, group) or _is_named_by_a_rule(ec2, group)):
        raise DependencyViolationError(f"resource {group.id} has a dependent object")
    return call()


def _has_interface(ec2: Any, group: Any) -> bool:
    return any(used.id == group.id for interface in ec2.enis.values() for used in interface.group_set)


def _is_named_by_a_rule(ec2: Any, group: Any) -> bool:
    others = (other for other in ec2.groups[group.vpc_id].values() if other.id != group.id)
    rules = (rule for other in others for rule in other.ingress_rules + other.egress_rules)
    return any(rule.source_group.get("GroupId") == group.id for rule in rules)


def _delete_vpc(ec2: Any, call: Call, vpc_id: str) -> Any:
    groups = [group for group in ec2.groups[vpc_id].values() if group.name != "default"]
    endpoints = [e for e in ec2.vpc_end_points.values() if e.vpc_id == vpc_id and e.state != "deleted"]
    if groups or endpoints:
        raise DependencyViolationError(f"The vpc '{vpc_id}' has dependencies and cannot be deleted.")
    return call()


def _delete_interface(response: Any, call: Call) -> Any:
    interface = response.ec2_backend.get_network_interface(response._get_param("NetworkInterfaceId"))
    if interface.status != "available":
        raise EC2ClientError("InvalidNetworkInterface.InUse", f"Interface: [{interface.id}] in use.")
    return call()


def _terminate(instance: Any, call: Call) -> Any:
    """An instance's first interface goes with it. Those that were attached later become available."""
    for index, interface in list(instance.nics.items()):
        if index == 0:
            interface.delete_on_termination = interface.id in instance.ec2_backend.enis
        elif not interface.delete_on_termination:
            instance.detach_eni(interface)
    return call()


def _create_interface(ec2: Any, call: Call, *_: Any, **__: Any) -> Any:
    interface = call()
    if kind := ec2.tags[interface.id].get(_HELD_TAG):
        _hold(interface, kind)
    return interface


def _list_interfaces(ec2: Any, call: Call, *_: Any, **__: Any) -> Any:
    listed = call()
    for interface in listed:
        tags = ec2.tags[interface.id]
        if _LISTINGS_TAG in tags:
            tags[_LISTINGS_TAG] = str(int(tags[_LISTINGS_TAG]) - 1)
            if tags[_LISTINGS_TAG] == "0":
                del ec2.enis[interface.id]
    return listed


def _hold(interface: Any, kind: str) -> None:
    interface.status, interface.requester_managed, interface.interface_type = "in-use", True, kind


def _occupy(ec2: Any, description: str, subnets: Iterable[Any], groups: list[str], kind: str = "interface") -> None:
    """Gives a service an interface in each subnet."""
    for subnet in subnets:
        _hold(ec2.create_network_interface(subnet, None, group_ids=groups, description=description), kind)


def _vacate(ec2: Any, description: str) -> None:
    for interface in [interface for interface in ec2.enis.values() if interface.description == description]:
        del ec2.enis[interface.id]


def _ec2(service: Any) -> Any:
    return ec2_backends[ACCOUNT][service.region_name]


def _create_endpoint(ec2: Any, call: Call, *_: Any, **__: Any) -> Any:
    endpoint = call()
    for name in endpoint.network_interface_ids or []:
        _hold(ec2.enis[name], "vpc_endpoint")
        ec2.modify_network_interface_attribute(
            name, endpoint.security_group_ids or [], description=f"VPC Endpoint Interface {endpoint.id}"
        )
    return endpoint


def _delete_nat_gateway(ec2: Any, call: Call, *_: Any, **__: Any) -> Any:
    gateway = call()
    ec2.enis.pop(gateway._eni.id, None)
    return gateway


def _balancer_description(arn: str) -> str:
    return "ELB " + arn.partition(":loadbalancer/")[2]


def _create_balancer(elb: Any, call: Call, *_: Any, **__: Any) -> Any:
    balancer = call()
    kind = "network_load_balancer" if balancer.type == "network" else "interface"
    _occupy(_ec2(elb), _balancer_description(balancer.arn), balancer.subnets, balancer.security_groups, kind)
    return balancer


def _delete_balancer(elb: Any, call: Call, arn: str) -> Any:
    _vacate(_ec2(elb), _balancer_description(arn))
    return call()


def _create_classic_balancer(elb: Any, call: Call, *_: Any, **__: Any) -> Any:
    balancer = call()
    _occupy(_ec2(elb), f"ELB {balancer.name}", balancer.subnets, balancer.security_groups)
    return balancer


def _delete_classic_balancer(elb: Any, call: Call, load_balancer_name: str) -> Any:
    _vacate(_ec2(elb), f"ELB {load_balancer_name}")
    return call()


def _create_cluster(eks: Any, call: Call, *_: Any, **__: Any) -> Any:
    """EKS makes a security group for each cluster, and interfaces for its control plane."""
    cluster, ec2 = call(), _ec2(eks)
    network = cluster.resources_vpc_config
    with contextlib.suppress(InvalidSubnetIdError):  # a test that needs no network names made-up subnets
        if subnets := [ec2.get_subnet(name) for name in network.get("subnetIds", [])]:
            group = ec2.create_security_group(f"eks-cluster-sg-{cluster.name}", "made by EKS", subnets[0].vpc_id)
            group.add_tags({"aws:eks:cluster-name": cluster.name, f"kubernetes.io/cluster/{cluster.name}": "owned"})
            network.update(vpcId=group.vpc_id, clusterSecurityGroupId=group.id)
            _occupy(ec2, f"Amazon EKS {cluster.name}", subnets[:2], [group.id])
    return cluster


def _delete_cluster(eks: Any, call: Call, name: str) -> Any:
    """EKS leaves the cluster's security group behind if something still uses it."""
    if name in eks.clusters and eks.clusters[name].fargate_profiles:
        raise ResourceInUseException(clusterName=name, message="Cluster has Fargate profiles attached")
    cluster, ec2 = call(), _ec2(eks)
    _vacate(ec2, f"Amazon EKS {name}")
    with contextlib.suppress(EC2ClientError):
        ec2.delete_security_group(group_id=cluster.resources_vpc_config.get("clusterSecurityGroupId"))
    return cluster
