"""The HTTP server. It listens on 127.0.0.1, and tells only those who have its token about the subject."""

import asyncio
import logging
import socket
from collections.abc import Callable, Sequence
from importlib import resources
from pathlib import PurePath
from typing import Any

from tornado import httpserver, netutil, web

from ..errors import WorldgenError
from ..spec.sources import bundled_names, bundled_summary
from .access import Access
from .state import read_state
from .subject import Subject
from .worker import Worker

_HOST = "127.0.0.1"
_MOST_BYTES = 16_384  # Of a request's body, which is the page's query.
_MOST_HEADER_BYTES = 65_536  # With the query again, and the cookies of other local servers.
_MOST_WAITING, _READING_SECONDS = 32, 10
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".webp": "image/webp",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none';"
    " frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class _Guarded(web.RequestHandler):
    """A handler that refuses another Host, which was pointed at this machine, and another page's Origin."""

    def set_default_headers(self) -> None:
        for name, value in _HEADERS.items():
            self.set_header(name, value)

    def prepare(self) -> None:
        self.access: Access = self.settings["access"]
        self.token = self.get_query_argument("token", "", strip=False)
        host = self.request.headers.get("Host", "")
        if not (self.access.knows(host) and self.access.knows(self.request.headers.get("Origin", host))):
            self._refuse(403, "the explorer answers only under localhost; for a proxy, name it with --allow-host")

    def _ask_for_token(self) -> None:
        if not self.access.admits(self.token):
            self._refuse(403, "this address lacks the explorer's token; open the one that worldgen explore printed")

    def _refuse(self, status: int, why: str) -> None:
        self.set_status(status)
        raise web.Finish({"error": why})


class _File(_Guarded):
    def get(self, name: str) -> None:
        """Send one of the page's files. Its name is looked up, and never joined to a path. Scripts are no secret."""
        if (name := name or "index.html") == "index.html":
            if self.access.redeems(self.token):
                self.redirect(self.access.query)
                return
            self._ask_for_token()
        if name not in self.settings["files"]:
            self._refuse(404, "the explorer has no such file")
        self.set_header("Content-Type", _TYPES[PurePath(name).suffix])
        self.write(self.settings["files"][name].read_bytes())


class _Status(_Guarded):
    def get(self) -> None:
        self._ask_for_token()
        subject: Subject = self.settings["subject"]
        self.write({"stamp": subject.current_stamp(), "scenes": self.settings["scenes"]})


class _Answer(_Guarded):
    def initialize(self) -> None:
        self._abandoned = asyncio.Event()

    def on_connection_close(self) -> None:
        self._abandoned.set()

    async def post(self, part: str) -> None:
        self._ask_for_token()
        waiting: set[_Answer] = self.settings["waiting"]
        if len(waiting) >= _MOST_WAITING:
            self._refuse(429, "the explorer is busy with other requests")
        waiting.add(self)
        try:
            state = read_state(self.request.body.decode(errors="replace"))
            subject = self.settings["subject"].now(state.scene)
            self.write(await self.settings["worker"].answer(part, subject, state, self._abandoned))
        except WorldgenError as error:
            self._refuse(400, str(error))
        finally:
            waiting.remove(self)


def serve(subject: Subject, port: int, hosts: Sequence[str], announce: Callable[[str, str], None]) -> None:
    """Serve the page until interrupted. `announce` gets its address, and one with which to start a browser."""
    try:
        sockets = netutil.bind_sockets(port, _HOST, socket.AF_INET)
    except OSError as error:
        raise WorldgenError(f"cannot listen on port {port}: {error.strerror}; --port 0 picks a free one") from None
    logging.getLogger("tornado.access").disabled = True
    asyncio.run(_serve(subject, sockets, Access(hosts), announce))


async def _serve(
    subject: Subject, sockets: list[socket.socket], access: Access, announce: Callable[[str, str], None]
) -> None:
    address = f"http://{_HOST}:{sockets[0].getsockname()[1]}/"
    static = (file for folder in ("static", "thumbnails") for file in (resources.files(__package__) / folder).iterdir())
    files = {file.name: file for file in static if PurePath(file.name).suffix in _TYPES}
    # Some proxies leave their own path in front.
    routes: Any = [
        (".*/api/status", _Status),
        (".*/api/(world|recipes|comparison|joint|play)", _Answer),
        (".*/(.*)", _File),
    ]
    scenes = None if subject.source else {name: bundled_summary(name) for name in bundled_names()}
    worker = Worker()
    try:
        application = web.Application(
            routes, access=access, files=files, scenes=scenes, subject=subject, worker=worker, waiting=set()
        )
        server = httpserver.HTTPServer(
            application, max_body_size=_MOST_BYTES, max_header_size=_MOST_HEADER_BYTES, body_timeout=_READING_SECONDS
        )
        server.add_sockets(sockets)
        announce(address + access.query, address + access.ticket_query)
        await asyncio.Event().wait()
    finally:
        worker.stop()
