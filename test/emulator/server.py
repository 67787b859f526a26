"""Joins moto, the patches and the launcher's own endpoints into one WSGI application."""

import io
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug import Request, Response

from . import access, assume, clusters, control, network, speed, stack_api, workflows
from .world import LOCK

# The front door sets this on a request that it will serve itself, if the caller's role allows it.
_ONLY_AUTHORIZE = "X-Rig-Only-Authorize"


def application() -> WSGIApplication:
    speed.install()  # first, so that the lock on parsing covers its cache
    assume.install()
    clusters.install()
    network.install()
    workflows.install()
    stack_api.install()
    moto = DomainDispatcherApplication(create_backend_app)

    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        body = request.get_data()  # before the lock, so that a slow upload holds nobody up
        environ.update({"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))})
        with LOCK:
            handler: WSGIApplication
            if request.path.startswith("/_rig/"):
                handler = control.app
            else:
                handler = access.refusal(request) or (
                    Response(status=204) if _ONLY_AUTHORIZE in request.headers else clusters.answer(request) or moto
                )
            return handler(environ, start_response)

    return serve
