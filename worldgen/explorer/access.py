"""Who may use the explorer: whoever has its token, under a name that is meant for this machine.

The token travels in the address. A cookie would also be sent to every other user's server on this machine.
"""

import os
import secrets
import time
from collections.abc import Iterable
from urllib.parse import urlencode, urlsplit

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_TICKET_SECONDS = 120


class Access:
    def __init__(self, hosts: Iterable[str] = ()) -> None:
        self._token = os.environ.get("WORLDGEN_TOKEN") or secrets.token_hex(24)
        self._names = {*_LOOPBACK, *filter(None, map(_name_in, hosts))}
        self._ticket, self._ticket_ends = secrets.token_hex(24), time.monotonic() + _TICKET_SECONDS

    @property
    def query(self) -> str:
        return f"?{urlencode({'token': self._token})}"

    @property
    def ticket_query(self) -> str:
        """For starting a browser, whose command line every user can read. A *ticket* gets the token, once."""
        return f"?token={self._ticket}"

    def knows(self, host: str) -> bool:
        """Whether a Host or an Origin has one of the names. Its port may be a tunnel's or a proxy's."""
        return _name_in(host) in self._names

    def admits(self, token: str) -> bool:
        return _is_same(token, self._token)

    def redeems(self, ticket: str) -> bool:
        if is_valid := _is_same(ticket, self._ticket) and time.monotonic() < self._ticket_ends:
            self._ticket_ends = 0.0
        return is_valid


def _name_in(host: str) -> str | None:
    try:
        return urlsplit(host if "://" in host else f"//{host}").hostname
    except ValueError:
        return None


def _is_same(one: str, other: str) -> bool:
    return secrets.compare_digest(one.encode(), other.encode())
