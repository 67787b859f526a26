"""The launcher's own endpoints, under /_rig/, for the front door and the API server."""

import json
from dataclasses import asdict
from datetime import datetime
from typing import Any

from flask import Flask, Response, abort, request
from moto.awslambda.exceptions import UnknownFunctionException
from moto.awslambda.models import lambda_backends

from . import access, clusters, custom, inventory, sessions, tokens, workflows
from .world import ACCOUNT, Json

app = Flask(__name__)


def _json(value: Any) -> Response:
    return Response(json.dumps(value, default=datetime.isoformat), mimetype="application/json")


def _function(region: str, name: str) -> Any:
    try:
        return lambda_backends[ACCOUNT][region].get_function(name)
    except UnknownFunctionException:
        abort(404)


@app.get("/_rig/ready")
def ready() -> Json:
    return {}


@app.get("/_rig/functions/<region>/<name>")
def function(region: str, name: str) -> Json:
    found = _function(region, name)
    environment = {key: str(value) for key, value in found.environment_vars.items()}
    if level := getattr(found, "log_level", None):
        environment["AWS_LAMBDA_LOG_LEVEL"] = level
    return {
        "ARN": found.function_arn,
        "Runtime": found.run_time,
        "Handler": found.handler,
        "Timeout": int(found.timeout),
        "Memory": int(found.memory_size),
        "Environment": environment,
        "Digest": found.code_digest,
        "Session": asdict(sessions.of_role(found.role)),
    }


@app.get("/_rig/functions/<region>/<name>/code")
def code(region: str, name: str) -> Response:
    return Response(_function(region, name).code_bytes, mimetype="application/zip")


@app.get("/_rig/sessions")
def session() -> Json:
    return asdict(sessions.of_role(request.args["role"]))


@app.put("/_rig/responses/<request_id>")
def response(request_id: str) -> str:
    custom.answer(request_id, request.get_data())
    return ""


@app.put("/_rig/clusters/<name>")
def serve_cluster(name: str) -> Json:
    clusters.serve(name, clusters.Server(**request.get_json()))
    return {}


@app.post("/_rig/token-reviews/<server>")
def review_token(server: str) -> Json:
    review: Json = request.get_json()
    return review | {"spec": {}, "status": tokens.review(server, review["spec"]["token"])}


@app.get("/_rig/executions")
def executions() -> Response:
    return _json(workflows.executions(request.args["machine"]))


@app.get("/_rig/denials")
def denials() -> Response:
    return _json(access.denials)


@app.get("/_rig/inventory")
def everything() -> Response:
    return _json(inventory.everything())
