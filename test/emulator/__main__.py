"""Serves AWS on the listening socket that the parent passes as descriptor 3, until stdin closes."""

import logging
import os
import sys
import threading

from werkzeug.serving import make_server

from . import server

LISTENER = 3


def end_with_parent() -> None:
    sys.stdin.buffer.read()
    os._exit(0)


def main() -> None:
    threading.Thread(target=end_with_parent, daemon=True).start()
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(name)s %(message)s")
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    logging.getLogger("moto.stepfunctions.parser.asl.component.eval_component").disabled = True  # the history has it
    make_server("127.0.0.1", 0, server.application(), threaded=True, fd=LISTENER).serve_forever()


main()
