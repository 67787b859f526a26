"""Reviews EKS bearer tokens for the API server. botocore checks the signature that Go's SDK made."""

import base64
import hmac
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from . import clusters, sessions
from .world import DOOR, Json

_PREFIX = "k8s-aws-v1."
_CLUSTER_HEADER = "x-k8s-aws-id"
_LIFETIME = timedelta(minutes=15)
_CLOCK_SKEW = timedelta(minutes=5)


class RefusedError(Exception):
    pass


def review(server: str, token: str) -> Json:
    """The status of a TokenReview."""
    try:
        return {"authenticated": True, "user": _user(server, token)}
    except RefusedError as refusal:
        return {"authenticated": False, "error": str(refusal)}
    except (KeyError, ValueError) as error:
        return {"authenticated": False, "error": f"malformed token: {error!r}"}


def _user(server: str, token: str) -> Json:
    if not token.startswith(_PREFIX) or "=" in token:
        raise RefusedError(f"not {_PREFIX} and unpadded base64url")
    url = base64.urlsafe_b64decode(token.removeprefix(_PREFIX) + "==").decode()
    query = dict(parse_qsl(urlsplit(url).query))
    key, _, region, service, _ = query["X-Amz-Credential"].split("/")

    hosts = ("sts.amazonaws.com", f"sts.{region}.amazonaws.com", urlsplit(DOOR).netloc)
    if (service, query["Action"]) != ("sts", "GetCallerIdentity") or urlsplit(url).netloc not in hosts:
        raise RefusedError("not a GetCallerIdentity request")
    signed = datetime.strptime(query["X-Amz-Date"], "%Y%m%dT%H%M%S%z")
    if not -_CLOCK_SKEW <= datetime.now(UTC) - signed <= _LIFETIME:
        raise RefusedError("expired")
    if not 0 <= int(query["X-Amz-Expires"]) <= _LIFETIME.seconds:
        raise RefusedError("X-Amz-Expires is out of range")
    session = sessions.of_key(key)
    if session is None or query.get("X-Amz-Security-Token", "") != session.token:
        raise RefusedError("unknown credentials")

    for name in [name for name, served_by in clusters.servers.items() if served_by.name == server]:
        if hmac.compare_digest(_signature(url, query, session, region, name), query["X-Amz-Signature"]):
            groups = clusters.groups_of(name, session.role) if session.role else ["system:masters"]
            if groups is None:
                raise RefusedError("no access entry")
            return {"username": session.role or "administrator", "groups": groups}
    raise RefusedError("not signed for this cluster")


def _signature(url: str, query: dict[str, str], session: sessions.Session, region: str, cluster: str) -> str:
    parts = urlsplit(url)
    unsigned = "&".join(pair for pair in parts.query.split("&") if not pair.startswith("X-Amz-Signature="))
    request = AWSRequest("GET", parts._replace(query=unsigned).geturl(), {_CLUSTER_HEADER: cluster})
    request.context["timestamp"] = query["X-Amz-Date"]
    signer = SigV4Auth(Credentials(session.key, session.secret), "sts", region)
    return str(signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request))
