"""What the launcher's modules share: the account, the front door's addresses and moto's lock."""

import os
import threading
from typing import Any

Json = dict[str, Any]

ACCOUNT = "123456789012"
DOOR = os.environ["AWS_ENDPOINT_URL"]
SECURE_DOOR = os.environ["RIG_SECURE_URL"]

# moto's models are not safe for threads. Never hold this while calling the front door, which calls back.
LOCK = threading.RLock()


def as_list(value: Any) -> list[Any]:
    """Templates and policies may write a list of one without its brackets."""
    return value if isinstance(value, list) else [value]
