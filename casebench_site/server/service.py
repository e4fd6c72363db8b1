"""Runs aiohttp's server on a listening socket until it is told to stop."""

import asyncio
import signal
import socket
from wsgiref.types import WSGIApplication

import uvloop
from aiohttp import web

from casebench_site.server.connections import Connections, allow_open_files
from casebench_site.server.gateway import Gateway
from casebench_site.server.wsgi_adapter import PIECE_BYTES

BACKLOG = 2048
# For the first request's headers, and between requests. The proxy's own limit must be shorter: see deploy/Caddyfile.
IDLE_SECONDS = 15
_GRACE_SECONDS = 5


class _WatchedServer(web.Server):
    def __init__(self, gateway: Gateway, connections: Connections) -> None:
        super().__init__(
            gateway.handle,
            keepalive_timeout=IDLE_SECONDS,
            tcp_keepalive=False,
            read_bufsize=PIECE_BYTES,
            # A compressed body could unpack to any size.
            auto_decompress=False,
            access_log=None,
        )
        self._watched = connections
        self._transports: dict[web.RequestHandler, asyncio.Transport] = {}

    def connection_made(self, handler: web.RequestHandler, transport: asyncio.Transport) -> None:
        super().connection_made(handler, transport)
        # A response then counts as sent only when the kernel has all of it, and closing never waits for the client.
        transport.set_write_buffer_limits(0)
        self._transports[handler] = transport
        self._watched.add(transport)

    def connection_lost(self, handler: web.RequestHandler, exc: BaseException | None = None) -> None:
        super().connection_lost(handler, exc)
        self._watched.remove(self._transports.pop(handler))


def run(application: WSGIApplication, listener: socket.socket) -> None:
    """Serve until SIGTERM or SIGINT."""

    async def until_a_signal() -> None:
        told_to_stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, told_to_stop.set)
        await serve(application, listener, told_to_stop)

    uvloop.run(until_a_signal())


async def serve(application: WSGIApplication, listener: socket.socket, told_to_stop: asyncio.Event) -> None:
    """Serve until told to stop, then give the requests in hand five seconds to finish."""
    # Otherwise the kernel takes megabytes for each unread download, and a slow reader's progress does not show.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, 2 * PIECE_BYTES)
    connections = Connections(allow_open_files())
    server = _WatchedServer(Gateway(application, connections, listener.getsockname()[:2]), connections)
    accepting = await asyncio.get_running_loop().create_server(server, sock=listener, backlog=BACKLOG)
    watching = asyncio.create_task(connections.watch())
    await told_to_stop.wait()
    accepting.close()
    # For a request that is on its way down a connection that was just accepted.
    await asyncio.sleep(0.1)
    server.pre_shutdown()
    # It waits this long twice.
    await server.shutdown(_GRACE_SECONDS / 2)
    watching.cancel()
