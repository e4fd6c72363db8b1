"""One exchange: read the whole request, run Django on a thread, and then send the response."""

import asyncio
import os
import socket
import struct
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from tempfile import SpooledTemporaryFile
from threading import Event
from typing import IO, Any
from wsgiref.types import WSGIApplication

from aiohttp import HttpVersion11, web

from analysis.common import limits
from casebench_site.lanes import ANNOTATORS, LANES, Lane, lane_of
from casebench_site.server.connections import Connections
from casebench_site.server.wsgi_adapter import PIECE_BYTES, Reply, UnreadBody, environ_of

# A form's fields and part headers come on top of its files.
MOST_BODY_BYTES = limits.UPLOAD_BYTES + 1024**2
# An annotator's form is smaller, so it is taken even when uploads are not.
_FORM_BYTES = 1024**2
# Bounded, so that other requests still move while annotators never pause.
_GIVE_WAY_SECONDS = 0.1
_NO_ROOM = "The server has no room for this upload at the moment, and stored none of it. Send it again in a minute."
_BUSY = "The server has too many requests like this one waiting, and did not begin it. Try again in a minute."


class Gateway:
    def __init__(self, application: WSGIApplication, connections: Connections, address: tuple[str, int]) -> None:
        self._application, self._connections, self._address = application, connections, address
        self._threads = {lane: ThreadPoolExecutor(lane.threads) for lane in LANES}
        self._taken = Counter[Lane]()
        self._no_annotator_waits = Event()
        self._no_annotator_waits.set()

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if (connection := request.transport) is None:
            return _unsent()
        try:
            with SpooledTemporaryFile(PIECE_BYTES) as body:
                length = await self._receive(request, connection, body)
                environ = environ_of(request, UnreadBody() if length > MOST_BODY_BYTES else body, length, self._address)
                response = await self._respond(request, connection, environ)
                if length > MOST_BODY_BYTES:
                    # The next request would be taken for the rest of this body.
                    response.force_close()
                return response
        except ConnectionError:
            connection.abort()
            return _unsent()
        finally:
            self._connections.wait_for_client(connection)

    async def _receive(self, request: web.BaseRequest, connection: asyncio.Transport, body: IO[bytes]) -> int:
        """Store the body and return its length. One that is over the limit is left unread."""
        if (declared := request.content_length or 0) > MOST_BODY_BYTES or not request.body_exists:
            return declared
        if request.version >= HttpVersion11 and request.headers.get("Expect", "").lower() == "100-continue":
            connection.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        length = 0

        def size_so_far() -> int:
            return length

        self._connections.wait_for_client(connection)
        while length <= MOST_BODY_BYTES and (piece := await request.content.readany()):
            length += len(piece)
            if length > _FORM_BYTES and self._connections.is_short_of_disk:
                raise _unavailable(_NO_ROOM)
            try:
                body.write(piece)
            except OSError:
                raise _unavailable(_NO_ROOM) from None
            self._connections.wait_for_client(connection, size_so_far if length > PIECE_BYTES else None)
        body.seek(0)
        return length

    async def _respond(
        self, request: web.BaseRequest, connection: asyncio.Transport, environ: dict[str, Any]
    ) -> web.StreamResponse:
        lane = lane_of(environ["PATH_INFO"])
        if self._taken[lane] >= lane.places:
            raise _unavailable(_BUSY)
        self._connections.wait_for_server(connection)
        loop, news = asyncio.get_running_loop(), asyncio.Event()

        def finished(_: object) -> None:
            self._count(lane, -1)
            news.set()

        with closing(Reply(partial(loop.call_soon_threadsafe, news.set), partial(self._give_way, lane))) as reply:
            self._count(lane, 1)
            work = loop.run_in_executor(self._threads[lane], self._run, request, environ, reply)
            work.add_done_callback(finished)
            try:
                await news.wait()
                if reply.file:
                    _reset_on_close(connection, True)
                    response = await self._send_file(request, connection, reply, work, news)
                    await work
                    _reset_on_close(connection, False)
                    return response
            finally:
                # The thread must be done with the files before they are closed.
                reply.is_wanted = False
                await work
        return web.Response(status=reply.status or 400, headers=reply.headers, body=reply.content)

    def _count(self, lane: Lane, change: int) -> None:
        self._taken[lane] += change
        if self._taken[ANNOTATORS]:
            self._no_annotator_waits.clear()
        else:
            self._no_annotator_waits.set()

    def _give_way(self, lane: Lane) -> None:
        """Threads share one interpreter, so an export that ran on would slow each of an annotator's statements."""
        if lane is not ANNOTATORS:
            self._no_annotator_waits.wait(_GIVE_WAY_SECONDS)

    def _run(self, request: web.BaseRequest, environ: dict[str, Any], reply: Reply) -> None:
        # A page is not made for a client that left while it waited. A form that arrived whole still counts.
        if request.transport is not None or request.method != "GET":
            reply.fill(self._application, environ)

    async def _send_file(
        self,
        request: web.BaseRequest,
        connection: asyncio.Transport,
        reply: Reply,
        work: "asyncio.Future[None]",
        news: asyncio.Event,
    ) -> web.StreamResponse:
        """Follow the file as it grows. If Django fails midway the connection is cut, which shows the client."""
        assert reply.file
        response, sent = web.StreamResponse(status=reply.status, headers=reply.headers), 0
        if request.version < HttpVersion11:
            # It has no chunks, so only the close may tell the end.
            response.force_close()
        await response.prepare(request)
        while not work.done() or sent < reply.size:
            if sent == reply.size:
                self._connections.wait_for_server(connection)
                await news.wait()
                news.clear()
            elif piece := os.pread(reply.file.fileno(), min(PIECE_BYTES, reply.size - sent), sent):
                self._connections.wait_for_client(connection, reply.bytes_on_disk)
                await response.write(piece)
                await request.writer.drain()
                sent += len(piece)
                # A client that keeps up never makes this wait, and others need their turn.
                await asyncio.sleep(0)
            else:
                raise EOFError("A file shrank while it was sent.")
        return response


def _reset_on_close(connection: asyncio.Transport, is_on: bool) -> None:
    """Over HTTP/1.0, which some proxies speak, an orderly close would say that a cut response is whole."""
    if not connection.is_closing():
        connection.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", is_on, 0))


def _unsent() -> web.Response:
    """aiohttp wants a response even for a client that has left or was dropped."""
    return web.Response(status=400)


def _unavailable(message: str) -> web.HTTPException:
    return web.HTTPServiceUnavailable(text=f"{message}\n", headers={"Retry-After": "60"})
