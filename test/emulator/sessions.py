"""Credentials: the administrator's, and one session for each role that a function or a workflow runs as."""

import os
import secrets
from dataclasses import dataclass


@dataclass(frozen=True)
class Session:
    key: str
    secret: str
    token: str = ""
    role: str = ""


ADMINISTRATOR = Session(os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"])

_by_role: dict[str, Session] = {}
_by_key = {ADMINISTRATOR.key: ADMINISTRATOR}


def of_role(role: str) -> Session:
    fresh = Session("ASIA" + secrets.token_hex(8).upper(), secrets.token_hex(20), secrets.token_hex(20), role)
    session = _by_role.setdefault(role, fresh)
    _by_key[session.key] = session
    return session


def of_key(key: str) -> Session | None:
    return _by_key.get(key)
