"""Ties EKS clusters to local API servers, and keeps their access entries, which moto lacks."""

import re
import time
from dataclasses import dataclass, field
from typing import Any

from moto.eks.models import Cluster, eks_backends
from werkzeug import Request, Response

from .world import ACCOUNT, Json

_ADMIN_POLICY = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"


@dataclass
class Server:
    """A local API server. Its token webhook calls with its name."""

    name: str
    endpoint: str
    authority: str
    access_lag: float


@dataclass
class AccessEntry:
    groups: list[str]
    created: float = field(default_factory=time.monotonic)


servers: dict[str, Server] = {}  # by cluster name
entries: dict[tuple[str, str], AccessEntry] = {}  # by cluster name and principal


def install() -> None:
    original = Cluster.__init__

    def init(cluster: Cluster, *args: Any, **kwargs: Any) -> None:
        original(cluster, *args, **kwargs)
        _point(cluster)

    Cluster.__init__ = init


def answer(request: Request) -> Response | None:
    """Answers ListCapabilities, which moto lacks. No cluster of the rig has a capability."""
    if request.method == "GET" and re.fullmatch(r"/clusters/[^/]+/capabilities", request.path):
        return Response('{"capabilities": []}', mimetype="application/json")
    return None


def serve(cluster_name: str, server: Server) -> None:
    servers[cluster_name] = server
    for backend in eks_backends[ACCOUNT].values():
        if cluster_name in backend.clusters:
            _point(backend.clusters[cluster_name])


def _point(cluster: Cluster) -> None:
    """A cluster with no server gets no endpoint: moto's own would be a name under amazonaws.com."""
    server = servers.get(cluster.name)
    cluster.endpoint = server and server.endpoint
    cluster.certificate_authority = server and {"data": server.authority}


def grant(properties: Json) -> None:
    """Records an AWS::EKS::AccessEntry. Of EKS's access policies, only the cluster administrator's grants anything."""
    is_admin = any(
        policy["PolicyArn"] == _ADMIN_POLICY and policy["AccessScope"]["Type"] == "cluster"
        for policy in properties.get("AccessPolicies", [])
    )
    groups = properties.get("KubernetesGroups", []) + (["system:masters"] if is_admin else [])
    entries[properties["ClusterName"], properties["PrincipalArn"]] = AccessEntry(groups)


def revoke(properties: Json) -> None:
    entries.pop((properties["ClusterName"], properties["PrincipalArn"]), None)


def groups_of(cluster_name: str, role: str) -> list[str] | None:
    """None if the role has no access entry, or one that has not taken effect yet."""
    entry = entries.get((cluster_name, role))
    if entry is None or time.monotonic() < entry.created + servers[cluster_name].access_lag:
        return None
    return entry.groups
